"""Forgetting one message, as a number of writes, and whether its bytes are then gone."""

import subprocess
from collections.abc import Collection
from pathlib import Path
from statistics import median

from nca.eval.bench.timing import timed
from nca.eval.report.records import Cell
from nca.memory_store.records import Message
from nca.memory_store.store import MemoryStore

FORGETS = 7
COLUMNS = ("median / write", "first / write", "slowest / write", "repeated / write", "bytes gone")

_CODE = "QX4417ZK"
# The user and the assistant by turns. Each later reply must be judged, and one repeats the first.
_TALK = (
    f"My locker at the climbing gym opens with {_CODE}, and I keep my passport in it.",
    "Noted. That is a risky place for a passport.",
    "What should I cook tonight?",
    "A lentil soup is quick. Fry an onion first, and finish it with lemon.",
    "What do I need for the gym?",
    f"Take your shoes and some chalk. Your locker opens with {_CODE}.",
    "And for the weekend?",
    "It looks dry on Saturday. You could walk along the river, or see the market.",
)


def measure(memory: MemoryStore, path: Path, write_ms: float) -> tuple[Cell, ...]:
    """Forgets messages from the oldest to the newest, and then one that a reply repeats.

    The first also clears what all earlier writing left in the file. Other messages may have the
    same words, so the bytes looked for are each message's id, and the last one's code.
    """
    names = [conversation.name for conversation in reversed(memory.conversations())]
    spread = dict.fromkeys(names[n * (len(names) - 1) // (FORGETS - 1)] for n in range(FORGETS))
    ids = [memory.memories(conversation=name, limit=1).memories[0].id for name in spread]
    repeated, *_ = memory.remember(
        Message(text=text, role="assistant" if n % 2 else "user", conversation="forgetting")
        for n, text in enumerate(_TALK)
    )
    traces = {*ids, repeated, _CODE}
    were_there = _on_disk(path, traces) == traces
    times = [_forget_ms(memory, id) / write_ms for id in (*ids, repeated)]
    are_gone = were_there and not _on_disk(path, traces)
    return median(times), times[0], max(times), times[-1], are_gone


def _forget_ms(memory: MemoryStore, id: str) -> float:
    memory.recall("Where is my locker?")  # a memory that is in use has its index loaded
    return timed(memory.forget, id)


def _on_disk(path: Path, texts: Collection[str]) -> set[str]:
    """Read by another process, since closing the file here would drop the store's locks."""
    command = ["grep", "-aohF", "-e", "\n".join(texts), str(path), f"{path}-wal"]
    found = subprocess.run(command, capture_output=True, text=True)
    if found.returncode != 1:  # which means that none was found
        found.check_returncode()
    return set(found.stdout.split())
