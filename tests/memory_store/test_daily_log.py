from datetime import UTC, datetime, timedelta

from nca.memory_store import MemoryStore, Message
from nca.memory_store.workspace.daily_log import daily_log

MORNING = datetime(2026, 3, 4, 8, tzinfo=UTC)


def test_a_noisy_day_is_compacted_and_keeps_what_the_user_said(tmp_path):
    told = ["The kiln arrives on Friday.", "thanks!", "The kiln arrives on Friday.", "窑很重。"]
    noise = [f"\x1b[32mbuild {n}\x1b[0m ======== " + "é compiled " * 90 for n in range(400)]
    with MemoryStore.open(tmp_path / "m.db") as memory:
        memory.workspace.tool_results.keep(
            [Message(text=t, role="tool", at=MORNING) for t in noise]
        )
        memory.remember([Message(text=text, at=MORNING + timedelta(hours=9)) for text in told])
        log = daily_log(memory._knowledge.file, MORNING.date())
        assert daily_log(memory._knowledge.file, MORNING.date() + timedelta(days=1)) == ""
    assert 10_000 < len(log.encode()) <= 15_000
    assert log.count("17:00 user: The kiln arrives on Friday.") == 1
    assert "窑很重。" in log
    assert not any(junk in log for junk in ("thanks", "\x1b", "===="))
