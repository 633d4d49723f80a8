import pytest

from nca.eval.bench import forgetting
from nca.memory_store import MemoryStore, Message
from nca.memory_store.forgetting import erasure


@pytest.mark.parametrize("wipes", [True, False])
def test_the_benchmark_tells_whether_the_bytes_are_gone(tmp_path, monkeypatch, wipes):
    if not wipes:
        monkeypatch.setattr(erasure, "wipe", lambda db: None)
    with MemoryStore.open(tmp_path / "m.db") as memory:
        memory.remember(Message(text=f"Day {n} was calm.", conversation=str(n)) for n in range(9))
        row = dict(
            zip(forgetting.COLUMNS, forgetting.measure(memory, tmp_path / "m.db", 1), strict=True)
        )
    assert row["bytes gone"] is wipes
    assert 0 < row["median / write"] <= row["slowest / write"]
