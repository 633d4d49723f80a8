"""Decides whether a request is a new turn, the same turn again, or an edit, and stores what is new.

Replacing a turn takes it out of recall. So where the evidence is weak, a new conversation begins.
"""

from datetime import timedelta

from nca.memory_store.forgetting.erasure import Forgetting
from nca.memory_store.histories.backfill import Backfill
from nca.memory_store.histories.matching import Anchor, Matcher
from nca.memory_store.histories.records import History
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.records import LoggedMessage, Message
from nca.memory_store.storage.exchanges import Exchanges, SeenExchange
from nca.memory_store.storage.ids import new_id
from nca.memory_store.workspace.journal import Journal

# After this, the same opening words are a new day's question and not a wish for another answer.
SAME_OPENING_WITHIN = timedelta(hours=1)
# More lone messages in a row than this are a conversation, not drafts of its opening.
MOST_DRAFTS = 3


class HistorySync:
    """For one request. Make it, and call `run`, inside one write transaction."""

    def __init__(
        self, knowledge: Knowledge, journal: Journal, forgetting: Forgetting, history: History
    ) -> None:
        self._file = file = knowledge.file
        self._intake = knowledge.intake
        self._journal = journal
        self._forgetting = forgetting
        self._history = history
        self._backfill = Backfill(knowledge, forgetting)
        self._exchanges = Exchanges(file.db, file.log)
        self._fingerprints = self._exchanges.of(history.exchanges)
        self._matcher = Matcher(file.log, self._exchanges, history, self._fingerprints)
        self._is_lone = len(self._fingerprints) == 1

    def finish(self) -> None:
        """Call once the transaction has been committed."""
        self._backfill.finish()

    def run(self) -> Message | None:
        """The message to answer, now in the log. None if it goes on from something forgotten."""
        # Placing a history changes the evidence, so a second time might place it elsewhere.
        if key := self._exchanges.placed.get(self._history.id):
            seen = self._exchanges.by_key(key)
        elif seen := self._place():
            self._exchanges.note_placed(self._history.id, seen)
        if not (seen and (said := self._stored(seen))):
            return None
        return Message(text=said.text, id=seen.turn, conversation=seen.conversation)

    def _place(self) -> SeenExchange | None:
        anchor = self._matcher.anchor()
        if anchor and anchor.was_wrapped:
            self._unwrap(anchor)
        if anchor and (draft := self._first_draft(anchor)):
            self._replace_from(draft)
            anchor = None
        again = self._same_opening() if self._is_lone else self._same_turn(anchor)
        if self._resumes_forgotten(again):
            return None
        return self._repeat(again) if again else self._add(anchor)

    def _unwrap(self, anchor: Anchor) -> None:
        stored, words = self._stored(anchor.seen), self._history.exchanges[anchor.place].said
        if stored and self._backfill.unwrap(stored, words):
            self._exchanges.rename(anchor.seen, self._fingerprints[anchor.place])

    def _first_draft(self, anchor: Anchor) -> SeenExchange | None:
        """A second lone message may be the next turn, or an edit of the first.

        It was an edit if the client now sends a history, and that begins with it.
        """
        if anchor.place or not (named := self._history.conversation):
            return None
        newest, *drafts = self._exchanges.latest(named, MOST_DRAFTS + 2)
        is_opening = newest.key == anchor.seen.key and 0 < len(drafts) <= MOST_DRAFTS
        all_alone = all(map(self._exchanges.came_alone, (newest, *drafts)))
        return drafts[-1] if is_opening and all_alone else None

    def _resends_history(self) -> bool:
        """If so, a lone message is its conversation's first."""
        named = self._history.conversation
        latest = self._exchanges.latest(named, 1) if named else []
        return self._history.whole or not all(map(self._exchanges.came_alone, latest))

    def _same_opening(self) -> SeenExchange | None:
        history = self._history
        same = self._exchanges.same(self._fingerprints[0], history.conversation)
        if same is None or self._resends_history():
            return same
        if self._exchanges.following(same) or not (said := self._stored(same)):
            return None
        recent = self._file.clock() - said.at < SAME_OPENING_WITHIN
        # "Lights on", said again, is to be done again. A second reply would only quote the first.
        is_new_order = not history.retry and self._has_acted(said)
        return same if (recent and not is_new_order) or history.resumes else None

    def _has_acted(self, said: LoggedMessage) -> bool:
        is_done = any(turn.state == "done" for turn in self._file.turns.of_messages([said.seq]))
        return is_done and bool(self._journal.entries(said.id))

    def _same_turn(self, anchor: Anchor | None) -> SeenExchange | None:
        same = self._exchanges.same(self._fingerprints[-1], self._history.conversation)
        if anchor is None or anchor.place < len(self._fingerprints) - 2:
            return same
        if same and (self._history.retry or self._history.resumes):
            return same
        if child := self._exchanges.child(anchor.seen):
            fingerprint = self._fingerprints[-1]
            asked_alike = child.turn and (child.said, child.after) == (
                fingerprint.said,
                fingerprint.after,
            )
            return child if asked_alike and anchor.certain else same
        # A conversation that opened like an older one, and has yet to go on, goes on by itself.
        return same if same and same.key > anchor.seen.key else None

    def _resumes_forgotten(self, again: SeenExchange | None) -> bool:
        if not self._history.resumes:
            return False
        last = self._history.exchanges[-1]
        carried = [] if again else [Message.model_construct(text=last.said)]
        carried.append(Message.model_construct(text=last.reply, role="assistant"))
        return any(
            self._file.tombstones.was_forgotten(message, anywhere=True) for message in carried
        )

    def _repeat(self, again: SeenExchange) -> SeenExchange:
        if self._stored(again) and not self._history.retry:
            self._replace_from(self._exchanges.child(again))
        return again

    def _add(self, anchor: Anchor | None) -> SeenExchange:
        conversation, parent = self._make_way(anchor), anchor and anchor.seen
        start = anchor.place + 1 if anchor else 0
        unseen = self._history.exchanges[start:-1]
        within = self._history.conversation
        filled = self._backfill.store(unseen, conversation, known_within=within)
        for fingerprint, stored in zip(self._fingerprints[start:], filled, strict=False):
            parent = self._exchanges.add(fingerprint, conversation, parent, stored)
        said = self._history.exchanges[-1].said
        message = Message(text=said, id=new_id(), conversation=conversation)
        logged, _ = self._file.log.append(message)
        self._intake.admit([logged])
        return self._exchanges.add(
            self._fingerprints[-1], conversation, parent, (logged.seq, None), message.id
        )

    def _make_way(self, anchor: Anchor | None) -> str:
        """The conversation to go on in, less any turns that this request has edited away."""
        named = self._history.conversation
        if anchor is None:
            if named and self._is_lone and self._resends_history():
                self._replace_from(self._exchanges.first(named))
            return named or _new_conversation()
        if child := self._exchanges.child(anchor.seen):
            if not (named or self._is_edit(anchor, child)):
                return _new_conversation()
            self._replace_from(child)
        return anchor.seen.conversation

    def _is_edit(self, anchor: Anchor, child: SeenExchange) -> bool:
        # An app that puts the same made-up examples before each question is editing nothing.
        answered_here = anchor.seen.turn is not None and anchor.place == len(self._fingerprints) - 2
        # An opening that was answered twice may be that of two chats.
        is_shared = anchor.place == 0 and len(self._matcher.replies_to(anchor.seen)) > 1
        return answered_here and not is_shared and child.after == self._fingerprints[-1].after

    def _replace_from(self, first: SeenExchange | None) -> None:
        if first is None:
            return
        replaced = self._exchanges.remove_from(first)
        turns = (seen.turn for seen in replaced if seen.turn)
        if earliest := self._file.turns.earliest(turns, first.conversation):
            self._forgetting.withdraw_from(earliest)
        stored = (seq for seen in replaced for seq in (seen.message, seen.reply))
        self._forgetting.withdraw([seq for seq in stored if seq])

    def _stored(self, seen: SeenExchange) -> LoggedMessage | None:
        return next(iter(self._file.log.by_seq([seen.message or 0])), None)


def _new_conversation() -> str:
    return f"chat-{new_id()}"
