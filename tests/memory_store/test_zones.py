import gzip
import io
import json
import time
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

from nca.memory_store import MemorySettings, MemoryStore, Message
from nca.memory_store.workspace.daily_log import daily_log

SKIS = "I waxed the skis today."
EVENING = "2025-04-06T19:30:00-07:00"
LATER = "2025-04-20T12:00"


@pytest.fixture
def machine_in():
    with pytest.MonkeyPatch.context() as patch:

        def move(zone):
            patch.setenv("TZ", zone)
            time.tzset()

        yield move
    time.tzset()


@pytest.mark.parametrize(
    ("machine", "configured", "at"),
    [
        ("America/Los_Angeles", None, EVENING),
        ("America/Los_Angeles", None, "2025-04-06T19:30"),
        ("America/Los_Angeles", None, "2025-04-07T02:30Z"),
        ("PST8PDT,M3.2.0,M11.1.0", None, "2025-04-07T02:30Z"),
        ("UTC", None, EVENING),
        ("UTC", "Asia/Tokyo", EVENING),
        ("Asia/Tokyo", "America/Los_Angeles", "2025-04-07T02:30Z"),
    ],
)
def test_an_evening_in_america_keeps_its_day(tmp_path, machine_in, machine, configured, at):
    machine_in(machine)
    settings = MemorySettings(timezone=configured)
    with MemoryStore.open(tmp_path / "m.db", settings=settings) as memory:
        (id,) = memory.remember([Message(text=SKIS, at=at)])
        memory.remember([Message(text="I waxed the car today.", at="2025-04-07T09:00-07:00")])
        hit = memory.recall("What did I wax on 6 April?", at=LATER)[0]
        assert (hit.text, hit.at.isoformat()) == (SKIS, EVENING)
        assert "car" in memory.recall("What did I wax on 7 April?", at=LATER)[0].text
        trace = memory.get(id)
        assert trace.at.isoformat() == EVENING
        assert [span.start.date() for span in trace.temporal.events] == [date(2025, 4, 6)]
        assert (
            daily_log(memory._knowledge.file, date(2025, 4, 6))
            == f"# 2025-04-06\n\n- 19:30 user: {SKIS}\n"
        )


def test_the_prompt_gives_the_day_on_which_it_was_said(rigs, model):
    rig = rigs()
    rig.store.remember([Message(text=SKIS, at=EVENING, conversation="earlier")])
    rig.say("When did I wax the skis?")
    assert "6 April 2025" in model.last_prompt
    assert "7 April" not in model.last_prompt


def test_an_offset_survives_an_export_to_another_zone(tmp_path, machine_in):
    with MemoryStore.open(tmp_path / "here.db") as memory:
        memory.remember([Message(text=SKIS, at=EVENING)])
        memory.export(file := io.BytesIO())
        memory.export(tmp_path / "folder", format="workspace")
    assert json.loads(file.getvalue().splitlines()[1])["at"] == EVENING
    assert SKIS in (tmp_path / "folder" / "2025-04-06.md").read_text()
    machine_in("Asia/Tokyo")
    with MemoryStore.open(tmp_path / "there.db") as memory:
        memory.import_file(io.BytesIO(file.getvalue()))
        assert memory.recall("skis")[0].at.isoformat() == EVENING


def test_the_time_between_messages_is_exact_across_a_change_of_the_clocks(tmp_path, machine_in):
    machine_in("Europe/Dublin")
    first = datetime(2025, 10, 26, 0, 30, tzinfo=UTC)
    with MemoryStore.open(tmp_path / "m.db") as memory:
        ids = memory.remember(Message(text="Hi", at=first + timedelta(hours=n)) for n in (0, 1))
        one, other = (memory.get(id).at for id in ids)
    assert (one.hour, other.hour, other - one) == (1, 1, timedelta(hours=1))


def test_an_earlier_format_is_dated_in_the_machines_zone(tmp_path, machine_in, monkeypatch):
    monkeypatch.setattr("nca.memory_store.search.index.REINDEXED_AT_ONCE", 3)
    machine_in("Pacific/Honolulu")
    old = Path(__file__).parents[1] / "fixtures" / "format-6.db.gz"
    (path := tmp_path / "m.db").write_bytes(gzip.decompress(old.read_bytes()))
    with MemoryStore.open(path) as memory:
        traces = memory.memories().memories
    assert len(traces) > 3
    assert {trace.at.utcoffset() for trace in traces} == {timedelta(hours=-10)}
    assert {span.start.hour for trace in traces for span in trace.temporal.events} == {0}
