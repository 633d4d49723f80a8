"""Which model output answered a forgotten message, and which could have drawn on one."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from nca.memory_store.records import LoggedMessage, Role
from nca.memory_store.storage.exchanges import resent_with
from nca.memory_store.storage.file import MemoryFile

# Some of the forgotten messages: bit n stands for the nth oldest.
Seen = int


class Exposed(NamedTuple):
    seq: int
    seen: Seen
    is_answer: bool = False


class Provenance:
    """A model saw a message if that was a source of its prompt, or had reached its conversation.

    A fact, theme or cue in a prompt counts as the messages that it rests on. A reply counts as
    those that it repeats, which the caller tells with `pass_on`. Within a conversation a message
    lives on in the history, the scratchpad and earlier reasoning, whether or not it is repeated.
    """

    def __init__(
        self, file: MemoryFile, forgotten: Sequence[LoggedMessage], tasks: set[str]
    ) -> None:
        """`forgotten` is oldest first. One at position 0 has no row, and follows its `seq`.

        `tasks` are the conversations in which a task has run.
        """
        self._file = file
        self._forgotten = forgotten
        self._stored = {bit: one for bit, one in enumerate(forgotten) if one.position}
        self._seqs = [message.seq for message in forgotten]
        # What each message's writer saw. For the user's, it is what the turn that it opened saw.
        self.messages: dict[int, Seen] = defaultdict(int)
        # What has reached each conversation, by the end of the walk.
        self.conversations: dict[str, Seen] = defaultdict(int)
        # A task does not record what it reads, and a turn does so only when it ends.
        self.unrecorded = tasks | file.turns.open_conversations()
        self.conversations.update(dict.fromkeys(self.unrecorded, (1 << len(forgotten)) - 1))
        # Messages that have been exposed since the walk last looked for their conversations.
        self._newly_exposed: set[int] = set()

    def walk(self) -> Iterator[Exposed]:
        """Oldest first, so that a reply is judged before those that saw it."""
        if not self._forgotten:
            return
        stored = {message.seq for message in self._stored.values()}
        questions = {message.seq for message in self._stored.values() if message.role == "user"}
        for bit, message in self._stored.items():
            self.pass_on(message.seq, 1 << bit)
        self._expose_resent()
        yield from (draft for draft in self._drafts() if draft.seq not in stored)
        number = 0
        for seq, conversation, role, question in self._reached():
            while number < len(self._seqs) and self._seqs[number] < seq:
                self.conversations[self._forgotten[number].conversation] |= 1 << number
                number += 1
            seen = self.conversations[conversation] | self.messages[seq] | self.messages[question]
            seen &= self._older_than(seq)
            self.messages[seq] |= seen
            self.conversations[conversation] |= seen
            if role != "user" and seen and seq not in stored:
                yield Exposed(seq, seen, role == "assistant" and question in questions)
        for rest in range(number, len(self._seqs)):
            self.conversations[self._forgotten[rest].conversation] |= 1 << rest

    def pass_on(self, seq: int, seen: Seen) -> None:
        """Whoever had this message in their prompt has seen these."""
        self._expose(((turn.message, turn.reply) for turn in self._file.turns.that_saw(seq)), seen)

    def _reached(self) -> Iterator[tuple[int, str, Role, int]]:
        """From the oldest forgotten message on, those of each conversation that anything reaches.

        Each comes with the `seq` of the question that it follows. Conversations join in as they
        are exposed, and the rest of the memory is never read.
        """
        waiting: list[tuple[int, str, Role, int]] = []
        followed: set[str] = set()
        names = self.unrecorded | {message.conversation for message in self._forgotten}
        passed = 0
        while True:
            if self._newly_exposed:
                names |= self._file.log.conversations_of(self._newly_exposed) - followed
                self._newly_exposed.clear()
            for message in self._with_questions(names) if names else ():
                if message[0] > passed:
                    heappush(waiting, message)
            followed |= names
            names = set()
            if not waiting:
                return
            passed = waiting[0][0]
            yield heappop(waiting)

    def _with_questions(self, conversations: set[str]) -> Iterator[tuple[int, str, Role, int]]:
        said = self._file.log.roles_from(self._seqs[0], conversations)
        turns = self._file.turns.links(seq for seq, _, _ in said)
        answered = {turn.reply: turn.message or 0 for turn in turns}
        # The user's latest message in each conversation.
        asked: dict[str, int] = {}
        for seq, conversation, role in said:
            if role == "user":
                asked[conversation] = seq
            yield seq, conversation, role, answered.get(seq, asked.get(conversation, 0))

    def _older_than(self, seq: int) -> Seen:
        return (1 << bisect_left(self._seqs, seq)) - 1

    def _expose(self, rows: Iterable[Iterable[int | None]], seen: Seen) -> None:
        for row in rows:
            for seq in filter(None, row):
                self.messages[seq] |= seen
                self._newly_exposed.add(seq)

    def _expose_resent(self) -> None:
        """A client can carry a history into another conversation, where it is not stored again."""
        for bit, message in self._stored.items():
            self._expose([resent_with(self._file.db, message)], 1 << bit)

    def _drafts(self) -> Iterator[Exposed]:
        """What a message replaced when it was edited in a chat client, with the replies to it."""
        drafts: dict[int, Seen] = defaultdict(int)
        for bit, message in self._stored.items():
            for seq in self._file.log.superseded_before(message) if message.role == "user" else ():
                drafts[seq] |= 1 << bit
        for seq, seen in drafts.items():
            self.messages[seq] |= seen
            yield Exposed(seq, seen)
