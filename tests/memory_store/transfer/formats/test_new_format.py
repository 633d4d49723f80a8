import io

import pytest

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.transfer import file_reader
from nca.memory_store.transfer.formats import FORMATS
from support.docs import example_file

DIARY = example_file("CONTRIBUTING.md", "memory_store/transfer/formats/diary.py")
TELEGRAMS = """
from nca.memory_store.transfer.formats.base import TextFormat, said


class Telegrams(TextFormat):
    name = "telegrams"
    description = "a file of telegrams"

    def recognises(self, file_name, head):
        return head.startswith("ZCZC ")

    def read(self, file_name, lines):
        for number, line in lines:
            _, day, text = line.strip().split(" ", 2)
            yield said(f"{file_name}, line {number}", text=text, at=day)
"""


@pytest.mark.parametrize(
    ("format", "data"),
    [
        ("Diary", '[{"dear_diary": "I flew to Tromsø.", "day": "4 March 2021"}]'),
        ("Telegrams", "ZCZC 2021-03-04 I flew to Tromsø.\r\n"),
    ],
)
def test_a_format_is_one_new_file_and_one_line(memory, tmp_path, monkeypatch, format, data):
    (tmp_path / "new_format.py").write_text(DIARY + TELEGRAMS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(file_reader, "FORMATS", [f"new_format:{format}", *FORMATS])

    report = memory.import_file(io.BytesIO(data.encode("utf-16")))
    assert (report.format, report.stored) == (format.lower(), 1)
    (trace,) = memory.memories().memories
    assert (trace.text, trace.at.date().isoformat()) == ("I flew to Tromsø.", "2021-03-04")
    assert memory.import_file(io.BytesIO(data.encode())).known == 1
    assert memory.forget_import(report.id).memories == 1
    with pytest.raises(InvalidInputError, match=r"is not a (diary|file of telegrams), a ChatGPT"):
        memory.import_file(io.BytesIO(b"\x89PNG\r\n\x1a\n\0\0"))
