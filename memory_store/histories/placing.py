"""Decides whether a request is a new turn, the same turn again, or an edit, and stores what is new.

Replacing a turn takes it out of recall. So where the evidence is weak, a new conversation begins.
"""

from datetime import timedelta

from nca.memory_store.histories.adoption import Adoption, forgotten_in, forgotten_results
from nca.memory_store.histories.matching import Anchor, Matcher
from nca.memory_store.histories.records import History, Placement
from nca.memory_store.parts import Parts
from nca.memory_store.records import LoggedMessage, Message
from nca.memory_store.storage.database import EACH, each
from nca.memory_store.storage.log import new_id
from nca.memory_store.storage.marks import Marks, Seen
from nca.memory_store.turns import Turns

# After this, the same opening words are a new day's question and not a wish for another answer.
SAME_OPENING_WITHIN = timedelta(hours=1)
# More lone messages in a row than this are a conversation, not drafts of its opening.
MOST_DRAFTS = 3


def place(parts: Parts, history: History) -> Placement:
    """The message to answer is in the log when this returns."""
    adoption = Adoption(parts)
    with parts.db.write():
        message = _Placing(parts, history, adoption).run()
    adoption.finish()
    return _placement(parts, history, message, message.conversation if message else None)


def peek(parts: Parts, history: History) -> Placement:
    """For a turn that stores nothing: only what of its history has been forgotten."""
    with parts.db.snapshot():
        return _placement(parts, history, None, history.conversation)


def _placement(
    parts: Parts, history: History, message: Message | None, conversation: str | None
) -> Placement:
    messages, replies = forgotten_in(parts, history, conversation)
    return Placement(
        message=message,
        forgotten_messages=messages,
        forgotten_replies=replies,
        forgotten_results=forgotten_results(parts, history),
    )


class _Placing:
    def __init__(self, parts: Parts, history: History, adoption: Adoption) -> None:
        self._parts = parts
        self._history = history
        self._adoption = adoption
        self._marks = Marks(parts.db, parts.log)
        self._signs = self._marks.of(history.exchanges)
        self._matcher = Matcher(parts, self._marks, history, self._signs)
        self._is_lone = len(self._signs) == 1

    def run(self) -> Message | None:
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
        if stored and self._adoption.unwrap(stored, words):
            self._marks.rename(anchor.seen, self._signs[anchor.place])

    def _first_draft(self, anchor: Anchor) -> Seen | None:
        """A second lone message may be the next turn, or an edit of the first.

        It was an edit if the client now sends a history, and that begins with it.
        """
        if anchor.place or not (named := self._history.conversation):
            return None
        newest, *drafts = self._marks.latest(named, MOST_DRAFTS + 2)
        is_opening = newest.key == anchor.seen.key and 0 < len(drafts) <= MOST_DRAFTS
        all_alone = all(map(self._marks.came_alone, (newest, *drafts)))
        return drafts[-1] if is_opening and all_alone else None

    def _resends_history(self) -> bool:
        """If so, a lone message is its conversation's first."""
        named = self._history.conversation
        latest = self._marks.latest(named, 1) if named else []
        return self._history.whole or not all(map(self._marks.came_alone, latest))

    def _same_opening(self) -> Seen | None:
        history = self._history
        same = self._marks.same(self._signs[0], history.conversation)
        if same is None or self._resends_history():
            return same
        if self._marks.following(same) or not (said := self._stored(same)):
            return None
        recent = self._parts.clock() - said.at < SAME_OPENING_WITHIN
        # "Lights on", said again, is to be done again. A second reply would only quote the first.
        is_new_order = not history.retry and self._has_acted(said)
        return same if (recent and not is_new_order) or history.resumes else None

    def _has_acted(self, said: LoggedMessage) -> bool:
        is_done = any(turn.state == "done" for turn in Turns(self._parts).of_messages([said.seq]))
        return is_done and bool(self._parts.workspace.journal.entries(said.id))

    def _same_turn(self, anchor: Anchor | None) -> Seen | None:
        same = self._marks.same(self._signs[-1], self._history.conversation)
        if anchor is None or anchor.place < len(self._signs) - 2:
            return same
        if same and (self._history.retry or self._history.resumes):
            return same
        if child := self._marks.child(anchor.seen):
            sign = self._signs[-1]
            asked_alike = child.turn and (child.said, child.after) == (sign.said, sign.after)
            return child if asked_alike and anchor.certain else same
        # A conversation that opened like an older one, and has yet to go on, goes on by itself.
        return same if same and same.key > anchor.seen.key else None

    def _resumes_forgotten(self, again: Seen | None) -> bool:
        if not self._history.resumes:
            return False
        last = self._history.exchanges[-1]
        carried = [] if again else [Message.model_construct(text=last.said)]
        carried.append(Message.model_construct(text=last.reply, role="assistant"))
        return any(
            self._parts.file.tombstones.was_forgotten(message, anywhere=True) for message in carried
        )

    def _repeat(self, again: Seen) -> Message | None:
        if (said := self._stored(again)) is None:
            return None
        if not self._history.retry and (child := self._marks.child(again)):
            self._replace_from(child)
        return Message(text=said.text, id=again.turn, conversation=again.conversation)

    def _add(self, anchor: Anchor | None) -> Message:
        conversation, parent = self._make_way(anchor), anchor and anchor.seen
        start = anchor.place + 1 if anchor else 0
        unseen = self._history.exchanges[start:-1]
        within = self._history.conversation
        adopted = self._adoption.store(unseen, conversation, known_within=within)
        for sign, stored in zip(self._signs[start:], adopted, strict=False):
            parent = self._marks.add(sign, conversation, parent, stored)
        said = self._history.exchanges[-1].said
        message = Message(text=said, id=new_id(), conversation=conversation)
        logged, _ = self._parts.log.append(message)
        self._parts.intake.admit([logged])
        self._marks.add(self._signs[-1], conversation, parent, (logged.seq, None), message.id)
        return message

    def _make_way(self, anchor: Anchor | None) -> str:
        """The conversation to go on in, less any turns that this request has edited away."""
        named = self._history.conversation
        if anchor is None:
            if named and self._is_lone and self._resends_history():
                self._replace_from(self._marks.first(named))
            return named or _new_conversation()
        if child := self._marks.child(anchor.seen):
            if not (named or self._is_edit(anchor, child)):
                return _new_conversation()
            self._replace_from(child)
        return anchor.seen.conversation

    def _is_edit(self, anchor: Anchor, child: Seen) -> bool:
        # An app that puts the same made-up examples before each question is editing nothing.
        answered_here = anchor.seen.turn is not None and anchor.place == len(self._signs) - 2
        # An opening that was answered twice may be that of two chats.
        is_shared = anchor.place == 0 and len(self._matcher.replies_to(anchor.seen)) > 1
        return answered_here and not is_shared and child.after == self._signs[-1].after

    def _replace_from(self, first: Seen | None) -> None:
        if first is None:
            return
        turns, replaced = Turns(self._parts), self._marks.remove_from(first)
        key = self._parts.db.value(
            f"SELECT min(key) FROM turns WHERE id IN {EACH} AND conversation = ?",
            (each(seen.turn for seen in replaced if seen.turn), first.conversation),
        )
        if earliest := turns.get(key):
            turns.supersede_from(earliest)
        turns.withdraw([seq for seen in replaced for seq in (seen.message, seen.reply) if seq])

    def _stored(self, seen: Seen) -> LoggedMessage | None:
        return next(iter(self._parts.log.by_seq([seen.message or 0])), None)


def _new_conversation() -> str:
    return f"chat-{new_id()}"
