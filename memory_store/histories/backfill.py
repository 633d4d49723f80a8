"""Stores the earlier messages of a history that were said elsewhere, less any forgotten."""

import re
from collections.abc import Sequence

import structlog

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.forgetting.erasure import Forgetting
from nca.memory_store.knowledge.intake import BATCH
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.records import Exchange, LoggedMessage, Message, Role, checked_text
from nca.memory_store.storage.ids import new_id
from nca.memory_store.storage.log import Selection

logger = structlog.get_logger()


class Backfill:
    """Call `store` inside a transaction, and `finish` after it."""

    def __init__(self, knowledge: Knowledge, forgetting: Forgetting) -> None:
        self._file = knowledge.file
        self._intake = knowledge.intake
        self._forgetting = forgetting
        self._new: list[LoggedMessage] = []
        self._unwrapped: list[LoggedMessage] = []
        self._met_forgotten: list[LoggedMessage] = []
        self._redacted: list[LoggedMessage] | None = None

    def store(
        self, exchanges: Sequence[Exchange], conversation: str, *, known_within: str | None
    ) -> list[tuple[int | None, int | None]]:
        """The `seq` of each message and reply that was stored.

        What the log has already, as from an import, is left out: what it has `known_within` one
        conversation, or else anywhere.
        """
        known = self._known(exchanges, known_within)
        stored: list[tuple[int | None, int | None]] = []
        for exchange in exchanges:
            said = reply = None
            if exchange.said not in known:
                said = self._append(exchange.said, "user", conversation)
                reply = said and self._append(exchange.reply, "assistant", conversation)
            stored.append((said, reply))
        self._intake.admit(self._new)
        if self._met_forgotten and any(message.role == "assistant" for message in self._new):
            after = self._new[0].seq - 1
            self._redacted = self._forgetting.redact_after(after, self._met_forgotten)
        return stored

    def unwrap(self, stored: LoggedMessage, words: str) -> bool:
        """Leaves only `words` of a message that a client had wrapped in its own text.

        Not if they begin or end in the middle of a line's prose: the client has only cut it short.
        """
        set_apart = rf"""(?:^|[:>"'`“] *){re.escape(words := words.strip())}(?: *$| *[<"'`”])"""
        if not re.search(set_apart, stored.text, re.MULTILINE):
            return False
        self._forgetting.withdraw([stored.seq])
        self._file.log.set_texts({stored.seq: words})
        self._file.log.set_superseded([stored.seq], False)
        self._unwrapped = self._file.log.by_seq([stored.seq])
        self._intake.admit(self._unwrapped)
        return True

    def finish(self) -> None:
        """Only the newest are encoded while the turn waits. The rest stay pending."""
        if self._redacted is not None:
            self._forgetting.finish(self._redacted)
        self._intake.encode([*self._unwrapped, *self._new[-BATCH:]])

    def _known(self, exchanges: Sequence[Exchange], conversation: str | None) -> set[str]:
        if not exchanges:
            return set()
        said = (exchange.said for exchange in exchanges)
        return self._file.log.known_texts(said, Selection(conversation, "user"))

    def _append(self, text: str, role: Role, conversation: str) -> int | None:
        if not text.strip():
            return None
        try:
            message = Message(text=checked_text(text), role=role, conversation=conversation)
        except InvalidInputError:
            # A refusal would come again with every later message of the conversation.
            logger.warning("history_message_too_large")
            return None
        if self._file.tombstones.was_forgotten(message, anywhere=True):
            self._met_forgotten.append(self._unstored(message))
            return None
        logged, _ = self._file.log.append(message)
        self._new.append(logged)
        return logged.seq

    def _unstored(self, message: Message) -> LoggedMessage:
        fields = dict(message) | {"id": new_id(), "at": self._file.clock()}
        return LoggedMessage(**fields, seq=0, source_id=None, position=0)
