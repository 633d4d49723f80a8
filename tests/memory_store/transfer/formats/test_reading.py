import io
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nca.memory_store.errors import InvalidInputError, TooLargeError
from nca.memory_store.transfer.file_reader import FileReader
from nca.memory_store.transfer.parsing import archive, text
from nca.memory_store.transfer.parsing.results import Broken, Found, Skipped
from support.exports import MARCH_4, chatgpt, claude, document, jsonl, mem0, node, zipped

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def entries(data, kind=object):
    return [entry for entry in FileReader("f", io.BytesIO(data)) if isinstance(entry, kind)]


def messages(data):
    return [found.fields for found in entries(data, Found) if found.fields["type"] == "message"]


def texts(data):
    return [fields["text"] for fields in messages(data)]


def test_chatgpt_gives_only_what_was_said_on_the_current_branch():
    data = document([chatgpt()])
    assert texts(data) == ["How do I get to Oslo?", "Take the night train."]
    assert [fields["at"] for fields in messages(data)] == [MARCH_4, MARCH_4]
    reasons = {skipped.reason for skipped in entries(data, Skipped)}
    assert reasons == {"hidden instructions or context", "on an abandoned branch"}


def test_a_chat_marked_do_not_remember_is_left_out():
    assert texts(document([chatgpt(is_do_not_remember=True)])) == []


def test_chatgpt_tools_and_images_are_not_speech_and_a_loop_of_parents_ends():
    parts = [{"content_type": "image_asset_pointer"}, "What is this?"]
    nodes = (
        node("1", "4", "user", "", content={"content_type": "multimodal_text", "parts": parts})
        | node("2", "1", "assistant", "search('bird')", recipient="web")
        | node("3", "2", "tool", "Results: wren")
        | node("4", "3", "assistant", "A wren.")
    )
    assert texts(document(chatgpt(mapping=nodes, current_node="4"))) == ["What is this?", "A wren."]


def test_without_a_current_node_the_newest_branch_is_taken():
    assert texts(document([chatgpt(current_node=None)]))[-1] == "Swim."


def test_claude_is_put_in_order_and_its_thinking_left_out():
    assert texts(document([claude()])) == ["Which flour for crème?", "Use rye.", "Thanks!"]


@pytest.mark.parametrize("data", [document(mem0()), jsonl(mem0()), document(mem0()["results"])])
def test_mem0_is_read_wrapped_or_bare(data):
    assert texts(data) == ["Likes kayaks"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\r\n", "\r", "\n \n\n"])
def test_encodings_and_line_endings_change_nothing(encoding, newline):
    said = ["我的猫 🐈", "one\u2028line"]
    records = [{"text": one} for one in said]
    as_lines = "\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    for source in (as_lines, json.dumps(records, indent=1, ensure_ascii=False)):
        assert texts(f"\n{source}".replace("\n", newline).encode(encoding)) == said


@pytest.mark.parametrize(
    ("said", "encoding"),
    [
        ("Inès’s café charges €3 for “crème brûlée”.", "cp1252"),
        ("Meine Schwester heißt Jürgen.", "cp1252"),
        ("Моя сестра живёт в Москве и любит чай.", "cp1251"),
        ("私の妹は東京に住んでいます。", "cp932"),
    ],
)
@pytest.mark.parametrize("shape", ['{{"text": "{}"}}\r\n', '[{{"text": "{}"}}]', "- {}\r\n"])
def test_a_windows_code_page_is_read_and_the_guess_is_reported(memory, said, encoding, shape):
    report = memory.import_file(io.BytesIO(shape.format(said).encode(encoding)))
    assert [trace.text for trace in memory.memories().memories] == [said]
    assert report.complete
    (warning,) = report.warnings
    assert "save as UTF-8" in warning


def test_utf_8_may_begin_long_after_the_start_of_a_file():
    filler = b'{"text": "plain"}\n' * (text.CHUNK_BYTES // 8)
    assert texts(filler + '{"text": "café"}'.encode())[-1] == "café"


@pytest.mark.parametrize("data", [bytes(range(256)) * 8, b"Some words\x01\x02\x03\x04 and more."])
def test_a_binary_file_is_refused(data):
    with pytest.raises(InvalidInputError, match="is not a ChatGPT"):
        entries(data)


def test_shards_and_nested_zips_are_read_and_uploads_are_not():
    inner = zipped({"conversations-10.json": document([claude()]), "a.json": b'{"text": "upload"}'})
    outer = zipped(
        {
            "part.zip": inner,
            "conversations-2.json": document([chatgpt()]),
            "user.json": b'{"email": "a@example.com"}',
            "__MACOSX/._conversations-2.json": b"\0\5",
        }
    )
    assert len(texts(outer)) == 5
    assert not entries(outer, Broken)


def test_a_zip_can_come_through_a_pipe():
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    reading = FileReader("f", Pipe(zipped({"m.json": document(mem0())})))
    assert [entry.fields["text"] for entry in reading] == ["Likes kayaks"]


def test_broken_lines_are_named_and_the_rest_is_read():
    data = b'{"text": "cut\n{"text": "good"}\n\n{"text": "caf\xe9"}\n[1]\n{"text": "last"}'
    # A stray byte comes too late to count towards the file's encoding.
    data = data.replace(b"\n\n", b"\n" + b" " * text.CHUNK_BYTES + b"\n")
    assert texts(data) == ["good", "last"]
    places = [broken.place for broken in entries(data, Broken)]
    assert places == ["f, line 1", "f, line 4", "f, line 5, record 1"]


def test_a_document_cut_short_keeps_its_whole_records():
    data = b'[\n{"text": "a"},\n{"text": "b"},\n{"text": "c'
    assert texts(data) == ["a", "b"]
    assert [broken.place for broken in entries(data, Broken)] == ["f, line 4"]


def test_a_long_document_is_not_read_ahead():
    stream = io.BytesIO(document([{"text": "word " * 200}] * 2000))
    next(iter(FileReader("f", stream)))
    assert stream.tell() < len(stream.getvalue()) / 10


def test_half_a_surrogate_pair_costs_only_itself_wherever_a_chunk_ends():
    said = "🐈" * (text.CHUNK_BYTES // 6) + "\ud83d x \udc00 \\ud83d"
    expected = said.replace("\ud83d", "\ufffd").replace("\udc00", "\ufffd")
    assert texts(json.dumps([{"text": said}]).encode()) == [expected]


@pytest.mark.parametrize(
    "data",
    [b"[" * 100_000, b'{"text": "a"}\n' + b"[" * 100_000, b'{"a":' * 150 + b"1" + b"}" * 150],
    ids=["document", "line", "shallow enough for Python"],
)
def test_deep_nesting_is_refused(data):
    with pytest.raises(TooLargeError, match="100 levels"):
        entries(data)


def test_zips_past_a_limit_are_refused(monkeypatch):
    with pytest.raises(TooLargeError, match="200 times"):
        entries(zipped({"a.zip": zipped({"conversations.json": b" " * (20 << 20)})}))
    nested = document(mem0())
    for name in ("m.json", "a.zip", "b.zip", "c.zip"):
        nested = zipped({name: nested})
    with pytest.raises(TooLargeError, match="nest"):
        entries(nested)
    monkeypatch.setattr(archive, "MAX_MEMBERS", 3)
    with pytest.raises(TooLargeError, match="3 files"):
        entries(zipped(dict.fromkeys("abcd", b"x")))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "is not a ChatGPT"),
        (zipped({"a.png": b"x"}), "is not a ChatGPT"),
        (zipped({"m.json": document(mem0())})[:-30], "damaged"),
        (jsonl({"type": "header", "version": 2}, {"text": "a"}), "newer NCA"),
    ],
    ids=["empty", "image", "other zip", "cut zip", "newer"],
)
def test_a_file_that_cannot_be_imported_says_why(data, cause):
    with pytest.raises(InvalidInputError, match=cause):
        entries(data)


SAMPLES = [document([chatgpt()]), document([claude()]), jsonl(mem0(), {"text": "a"})]
SAMPLES.append(zipped({"a.zip": zipped({"conversations.json": SAMPLES[0]})}))


@seeded
@given(st.sampled_from(SAMPLES), st.integers(0, 2000), st.binary(max_size=4), st.integers(0, 4))
def test_damaged_bytes_give_entries_or_a_clear_error(sample, at, junk, cut):
    at %= len(sample)
    with suppress(InvalidInputError):
        assert all(
            e.place.startswith("f") for e in entries(sample[:at] + junk + sample[at + cut :])
        )


@seeded
@given(st.lists(st.text(min_size=1), min_size=1, max_size=4), st.booleans())
def test_any_text_is_read_back_as_written(said, ascii_only):
    records = [json.dumps({"text": one}, ensure_ascii=ascii_only) for one in said]
    assert texts("\n".join(records).encode()) == said
    assert texts(f"[{','.join(records)}]".encode()) == said
