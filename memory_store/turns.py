"""Opening, closing and replacing turns, with all that this means for their messages."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from nca.memory_store.errors import ConflictError
from nca.memory_store.records import Message, Record
from nca.memory_store.storage.turns import TurnRow, TurnTable

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts


class Turns(TurnTable):
    def __init__(self, parts: "Parts") -> None:
        super().__init__(parts.db, parts.log)
        self._parts = parts

    def open(self, message: Message, runner: str, *, redo: bool = False) -> TurnRow | None:
        """The turn, open for `runner` or already done. None while the conversation is busy.

        A repeated `message.id` retries a failed turn, and with `redo` a finished one.
        """
        with self._db.write():
            # The runner asks again if it never heard the answer.
            if own := self.running(message.conversation, runner):
                self.renew(own.key, runner)
                return self.get(own.key)
            known = self.with_id(message.id, message.conversation)
            if known and (known.message is None or known.message.text != message.text):
                raise _reused(known.id)
            if known and known.state == "superseded":
                raise ConflictError(f"The turn {known.id!r} was replaced by a later edit.")
            if known and known.state == "done" and not redo:
                return known
            last = self.running(message.conversation)
            if last and last.state == "open":
                return None
            if last:
                self.fail(last.key)
            key = known.key if known else self._add(message)
            if known and known.reply:
                self._parts.forgetting.withdraw([known.reply.seq])
            self.start(key, runner)
            return self.get(key)

    def close(
        self,
        key: int,
        runner: str,
        state: Literal["done", "failed"],
        *,
        reply: Message | None,
        inspection: Record | None,
        sources: Iterable[str],
    ) -> TurnRow | None:
        """`sources` are the ids of what was in the prompt. None if the turn is no longer ours."""
        with self._db.write():
            if not self.is_run_by(key, runner):
                return None
            spoken = self._log.append(reply)[0] if reply else None
            self._parts.intake.admit([spoken] if spoken else [])
            stored = inspection.model_dump_json() if inspection else None
            self.finish(key, state, spoken, stored, sources)
            return self.get(key)

    def _add(self, message: Message) -> int:
        logged, is_new = self._log.append(message)
        if is_new:
            self._parts.intake.admit([logged])
        elif logged.text != message.text:
            raise _reused(message.id)
        return self.insert(logged)


def _reused(id: str | None) -> ConflictError:
    return ConflictError(f"The id {id!r} already belongs to another message. Use a new id.")
