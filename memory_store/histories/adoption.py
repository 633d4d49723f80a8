"""History that was said elsewhere is stored once. What was forgotten stays so."""

import re
from collections.abc import Sequence

import structlog

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.forgetting.erasure import redact_imported
from nca.memory_store.histories.records import History
from nca.memory_store.knowledge.intake import BATCH
from nca.memory_store.parts import Parts
from nca.memory_store.records import Exchange, LoggedMessage, Message, Role, checked_text
from nca.memory_store.storage.database import EACH, each
from nca.memory_store.storage.log import new_id
from nca.memory_store.storage.marks import squeezed
from nca.memory_store.storage.tombstones import Tombstones
from nca.memory_store.turns import Turns

logger = structlog.get_logger()


class Adoption:
    """Call `store` inside a transaction, and `finish` after it."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._new: list[LoggedMessage] = []
        self._unwrapped: list[LoggedMessage] = []
        self._met_forgotten: list[LoggedMessage] = []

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
        self._parts.intake.admit(self._new)
        return stored

    def unwrap(self, stored: LoggedMessage, words: str) -> bool:
        """Leaves only `words` of a message that a client had wrapped in its own text.

        Not if they begin or end in the middle of a line's prose: the client has only cut it short.
        """
        set_apart = rf"""(?:^|[:>"'`“] *){re.escape(words := words.strip())}(?: *$| *[<"'`”])"""
        if not re.search(set_apart, stored.text, re.MULTILINE):
            return False
        Turns(self._parts).withdraw([stored.seq])
        self._parts.db.read(
            "UPDATE messages SET text = ?, superseded = 0 WHERE seq = ?", (words, stored.seq)
        )
        self._unwrapped = self._parts.log.by_seq([stored.seq])
        self._parts.intake.admit(self._unwrapped)
        return True

    def finish(self) -> None:
        """Only the newest are encoded while the turn waits. The rest are owed."""
        if self._met_forgotten and any(message.role == "assistant" for message in self._new):
            redact_imported(self._parts, self._met_forgotten, self._new[0].seq - 1)
        self._parts.intake.encode([*self._unwrapped, *self._new[-BATCH:]])

    def _known(self, exchanges: Sequence[Exchange], conversation: str | None) -> set[str]:
        if not exchanges:
            return set()
        rows = self._parts.db.read(
            f"""SELECT text FROM messages WHERE role = 'user' AND NOT superseded
                AND coalesce(conversation = ?, 1) AND text IN {EACH}""",
            (conversation, each(exchange.said for exchange in exchanges)),
        )
        return {text for (text,) in rows}

    def _append(self, text: str, role: Role, conversation: str) -> int | None:
        if not text.strip():
            return None
        try:
            message = Message(text=checked_text(text), role=role, conversation=conversation)
        except InvalidInputError:
            # A refusal would come again with every later message of the conversation.
            logger.warning("history_message_too_large")
            return None
        if self._parts.file.tombstones.was_forgotten(message, anywhere=True):
            self._met_forgotten.append(self._unstored(message))
            return None
        logged, _ = self._parts.log.append(message)
        self._new.append(logged)
        return logged.seq

    def _unstored(self, message: Message) -> LoggedMessage:
        fields = dict(message) | {"id": new_id(), "at": self._parts.clock()}
        return LoggedMessage(**fields, seq=0, source_id=None, position=0)


def forgotten_in(
    parts: Parts, history: History, conversation: str | None
) -> tuple[frozenset[int], frozenset[int]]:
    """Which messages and replies must stay out of the prompt, or a new reply could revive them."""
    earlier = history.exchanges[:-1]
    messages = _buried(parts, "user", [exchange.said for exchange in earlier])
    replies = _buried(parts, "assistant", [exchange.reply for exchange in earlier])
    if not (messages or replies):
        return frozenset(), frozenset()
    # The same words may have been said again since, or forgotten only in another conversation.
    rows = parts.db.read(
        "SELECT text FROM messages WHERE conversation = ? AND NOT superseded", (conversation,)
    )
    alive = {squeezed(text) for (text,) in rows}
    return (
        frozenset(index for index in messages if squeezed(earlier[index].said) not in alive),
        frozenset(index for index in replies if squeezed(earlier[index].reply) not in alive),
    )


def forgotten_results(parts: Parts, history: History) -> frozenset[str]:
    return frozenset(history.results[index] for index in _buried(parts, "tool", history.results))


def _buried(parts: Parts, role: Role, texts: Sequence[str]) -> list[int]:
    if Tombstones(parts.db, parts.settings.zone).is_empty:
        return []
    return [
        index
        for index, text in enumerate(texts)
        if parts.file.tombstones.was_forgotten(
            Message.model_construct(text=text, role=role), anywhere=True
        )
    ]
