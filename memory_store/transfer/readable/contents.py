"""Every file of the folder. No name holds a word of the user's."""

from collections.abc import Iterator

from nca.memory_store.parts import Parts
from nca.memory_store.transfer.readable import learned, working
from nca.memory_store.transfer.readable.graph import graph_file

FOLDERS = ("semantic", "procedural", "intel", "metrics", "sleep")

_README = """\
# A memory, to read

NCA wrote this folder at {now:%Y-%m-%d %H:%M %Z}. It is shortened, and cannot be imported.
`nca export --format jsonl` is the lossless copy.

| Path | Holds |
|---|---|
| `scratchpad.md`, `active-focus.md`, `rolling_summary.md` | each conversation's working memory |
| `task_pad.md` | tasks and their checkpoints |
| `YYYY-MM-DD.md` | what was said that day, in 15 KB at most |
| `semantic/` | what is known, and what held before |
| `procedural/` | procedures, lessons and standing rules |
| `intel/` | the portrait, themes and the story so far |
| `metrics/` | counts, and how choices have turned out |
| `sleep/` | tool results that have not been flushed to long-term memory |
| `knowledge_graph.db` | entities and relations, in SQLite |
"""
_PAGES = (
    working.pads,
    working.task_pad,
    working.days,
    working.pruned,
    learned.knowledge,
    learned.insights,
    learned.know_how,
    learned.metrics,
)


def contents(parts: Parts) -> Iterator[tuple[str, bytes]]:
    """Each path inside the folder, with its bytes. No lock is held between them."""
    yield "README.md", _README.format(now=parts.clock().astimezone(parts.settings.zone)).encode()
    for pages in _PAGES:
        yield from ((name, text.encode()) for name, text in pages(parts))
    yield "knowledge_graph.db", graph_file(parts)
