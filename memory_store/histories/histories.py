"""What the gateway asks about a chat client's history."""

from collections.abc import Sequence

from nca.memory_store.forgetting.erasure import Forgetting
from nca.memory_store.histories.records import History, Placement
from nca.memory_store.histories.sync import HistorySync
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.operations import operation
from nca.memory_store.records import LoggedMessage, Message, Role
from nca.memory_store.storage.exchanges import without_whitespace
from nca.memory_store.storage.log import Selection
from nca.memory_store.storage.turns import TurnRow
from nca.memory_store.workspace.journal import Journal


class Histories:
    def __init__(self, knowledge: Knowledge, journal: Journal, forgetting: Forgetting) -> None:
        self._file = knowledge.file
        self._knowledge = knowledge
        self._journal = journal
        self._forgetting = forgetting

    @operation(repeatable=True)
    def sync(self, history: History) -> Placement:
        """Stores what is new in it. The message to answer is in the log when this returns."""
        with self._file.db.write():
            sync = HistorySync(self._knowledge, self._journal, self._forgetting, history)
            message = sync.run()
        sync.finish()
        return self._placement(history, message, message.conversation if message else None)

    @operation(repeatable=True)
    def peek(self, history: History) -> Placement:
        """For a turn that stores nothing: only what of its history has been forgotten."""
        with self._file.db.snapshot():
            return self._placement(history, None, history.conversation)

    @operation(repeatable=True)
    def up_to(self, turn_id: str, most_turns: int) -> list[LoggedMessage]:
        """What was said in that turn and in those that led to it, oldest first.

        For a client that keeps no history of its own.
        """
        turns, branch = self._file.turns, list[TurnRow]()
        with self._file.db.snapshot():
            turn: TurnRow | None = turns.find(turn_id)
            while turn and len(branch) < most_turns:
                branch.append(turn)
                turn = turns.get(turn.parent)
        told = [turn for turn in reversed(branch) if turn.message]
        return [message for turn in told for message in (turn.message, turn.reply) if message]

    def _placement(
        self, history: History, message: Message | None, conversation: str | None
    ) -> Placement:
        """What was forgotten must stay out of the prompt, or a new reply could revive it."""
        earlier = history.exchanges[:-1]
        messages = self._forgotten("user", [exchange.said for exchange in earlier])
        replies = self._forgotten("assistant", [exchange.reply for exchange in earlier])
        # The same words may have been said again since, or forgotten only in another conversation.
        stored: set[str] = set()
        if conversation and (messages or replies):
            texts = self._file.log.newest_texts(Selection(conversation))
            stored = set(map(without_whitespace, texts.values()))
        return Placement(
            message=message,
            forgotten_messages=_not_in(stored, messages),
            forgotten_replies=_not_in(stored, replies),
            forgotten_results=frozenset(self._forgotten("tool", history.results).values()),
        )

    def _forgotten(self, role: Role, texts: Sequence[str]) -> dict[int, str]:
        """By index."""
        tombstones = self._file.tombstones
        if tombstones.is_empty:
            return {}
        return {
            index: text
            for index, text in enumerate(texts)
            if tombstones.was_forgotten(
                Message.model_construct(text=text, role=role), anywhere=True
            )
        }


def _not_in(stored: set[str], texts: dict[int, str]) -> frozenset[int]:
    return frozenset(
        index for index, text in texts.items() if without_whitespace(text) not in stored
    )
