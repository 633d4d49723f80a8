"""Tool results: kept and findable by their words at once, then staged for sleep, then flushed.

Only the flush encodes them, so a burst of tool calls costs no encoder time while it lasts.
"""

from collections.abc import Sequence

from nca.memory_store.operations import operation
from nca.memory_store.records import Message
from nca.memory_store.search.search import Search
from nca.memory_store.storage.pending import WorkKind

NEVER = float("inf")


class ToolResults:
    def __init__(self, search: Search) -> None:
        self._file = search.file
        self._index = search.index

    @operation
    def keep(self, results: Sequence[Message]) -> list[str]:
        """The ids of those that are stored. One that was forgotten stays so."""
        file = self._file
        with file.db.write():
            wanted = [
                one
                for one in results
                if file.log.find(one) or not file.tombstones.covers_source(one)
            ]
            appended = [file.log.append(result) for result in wanted]
            new = [message for message, is_new in appended if is_new]
            self._index.add_text(new)
            file.pending.add("stage", [message.seq for message in new])
        return [message.id for message, _ in appended]

    def recycle(self) -> float:
        """Does what is due, and gives the seconds until more may be."""
        if self._due_in("stage") <= 0:
            self.stage()
        if self._due_in("flush") <= 0:
            self.flush()
        return max(0.0, min(self._due_in("stage"), self._due_in("flush")))

    def stage(self) -> None:
        """A result that only repeats an earlier one goes no further."""
        file = self._file
        with file.db.write():
            kept = file.pending.available("stage", -1)
            # The first of each text stays.
            distinct = {text: seq for seq, text in reversed(file.log.texts(kept).items())}
            file.pending.finish("stage", kept)
            file.pending.add("flush", distinct.values())

    def flush(self) -> None:
        """Hands what is staged to the encoder, after which it is found by its meaning too."""
        file = self._file
        with file.db.write():
            staged = file.pending.available("flush", -1)
            file.pending.finish("flush", staged)
            file.pending.add("encode", staged)

    def _due_in(self, kind: WorkKind) -> float:
        """In seconds from now."""
        file = self._file
        waiting = file.pending.seqs(kind, limit=1)
        oldest, latest = waiting and file.log.recorded_at(waiting[0]), file.log.recorded_at()
        if not (oldest and latest):
            return NEVER
        rules = file.settings.recycling
        period = rules.stage_minutes if kind == "stage" else rules.flush_minutes
        due = min(oldest.timestamp() + 60 * period, latest.timestamp() + 60 * rules.idle_minutes)
        return due - file.clock().timestamp()
