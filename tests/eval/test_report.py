import json

import pytest

from nca.eval.report import Report, Section, Table, prepare, show, write
from nca.memory_store import NcaError


def test_a_report_keeps_text_as_text_and_numbers_whole(tmp_path, capsys):
    table = Table(columns=("arm", "share"), rows=[("<script>[/bold]", 2 / 3)])
    report = Report(title="A/B", sections=[Section(title="Wins", tables=[table])], data={"wins": 3})
    write(report, tmp_path / "new")
    show(report)
    page = (tmp_path / "new/report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<td>0.667</td>" in page
    assert "<script>[/bold]" in capsys.readouterr().out
    stored = json.loads((tmp_path / "new/report.json").read_text())
    assert stored["wins"] == 3
    assert stored["sections"][0]["tables"][0]["rows"][0][1] == 2 / 3


def test_a_file_in_the_folders_place_is_refused(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(NcaError, match="Cannot write a report"):
        prepare(tmp_path / "taken")
