"""Finds the last exchange of a history that has been seen before."""

from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from nca.memory_store.histories.records import History
from nca.memory_store.storage.exchanges import (
    Exchanges,
    Fingerprint,
    SeenExchange,
    without_whitespace,
)
from nca.memory_store.storage.log import Log
from nca.memory_store.storage.tombstones import FORGOTTEN

MOST_TRIES = 20
LONGEST_CHAIN = 12
# Two conversations do not share so many messages in a row, or so much text, by chance.
TELLING_CHAIN = 3
TELLING_CHARACTERS = 40
MOST_REPLIES = 50


class Anchor(NamedTuple):
    """`history.exchanges[place]` is `seen`. Only if that is `certain` may anything be replaced."""

    place: int
    seen: SeenExchange
    certain: bool
    # It was stored with more around it than the client now sends.
    was_wrapped: bool = False


class _Likeness(NamedTuple):
    """In order of weight."""

    same_history: bool
    chain: int
    same_reply: bool
    is_latest: bool
    seen: SeenExchange
    # The chain ended only because the history, or the conversation, did.
    unbroken: bool


class Matcher:
    def __init__(
        self, log: Log, exchanges: Exchanges, history: History, fingerprints: Sequence[Fingerprint]
    ) -> None:
        self._log = log
        self._exchanges = exchanges
        self._history = history
        self._fingerprints = fingerprints

    def anchor(self) -> Anchor | None:
        if unwrapped := self._unwrapped():
            return unwrapped
        for index, candidates in islice(self._familiar(), MOST_TRIES):
            best = max(self._likeness(index, seen) for seen in candidates)
            certain = self._is_certain(index, best)
            if certain or (best.is_latest and self._is_likely(best)):
                return Anchor(index, best.seen, certain)
        return None

    def replies_to(self, seen: SeenExchange) -> list[str]:
        """Replaced ones too."""
        later = self._log.all_after(seen.message or 0, MOST_REPLIES)
        return [reply.text for reply in takewhile(lambda one: one.role != "user", later)]

    def _unwrapped(self) -> Anchor | None:
        """Some clients put retrieved text around their newest message, and resend it bare."""
        place, named = len(self._fingerprints) - 2, self._history.conversation
        if place < 0 or self._exchanges.like(self._fingerprints[place], named):
            return None
        last = self._history.exchanges[place]
        if not (last.said.strip() and last.reply.strip()):
            return None
        for seen in self._exchanges.containing(last.said, named):
            is_latest = self._exchanges.child(seen) is None
            if is_latest and without_whitespace(last.reply) in map(
                without_whitespace, self.replies_to(seen)
            ):
                return Anchor(place, seen, certain=False, was_wrapped=True)
        return None

    def _familiar(self) -> Iterator[tuple[int, list[SeenExchange]]]:
        """The earlier messages whose words have been met before, newest first."""
        for index in reversed(range(len(self._fingerprints) - 1)):
            if candidates := self._exchanges.like(
                self._fingerprints[index], self._history.conversation
            ):
                yield index, candidates

    def _is_certain(self, index: int, likeness: _Likeness) -> bool:
        named = self._history.conversation is not None
        if likeness.same_history and (index or named or likeness.same_reply):
            return True
        chain = self._history.exchanges[index + 1 - likeness.chain : index + 1]
        return likeness.same_reply and (
            likeness.chain >= TELLING_CHAIN
            or sum(len(exchange.said) for exchange in chain) >= TELLING_CHARACTERS
            or (likeness.unbroken and (named or likeness.chain > 1))
            or self._lacks_only_a_middle(index, likeness.seen)
        )

    def _lacks_only_a_middle(self, index: int, seen: SeenExchange) -> bool:
        """A client may keep a conversation's opening and its latest exchanges."""
        return 0 < index <= LONGEST_CHAIN and all(
            any(one.key < seen.key for one in self._exchanges.like(fingerprint, seen.conversation))
            for fingerprint in self._fingerprints[:index]
        )

    def _is_likely(self, likeness: _Likeness) -> bool:
        named = self._history.conversation is not None
        if not likeness.unbroken:
            return named and likeness.same_reply
        return named or likeness.same_reply or likeness.chain > 1

    def _likeness(self, index: int, seen: SeenExchange) -> _Likeness:
        chain, link, unbroken = 1, seen, True
        while chain < min(LONGEST_CHAIN, index + 1) and (parent := self._exchanges.parent(link)):
            if not (unbroken := parent.said == self._fingerprints[index - chain].said):
                break
            chain, link = chain + 1, parent
        return _Likeness(
            same_history=seen.request == self._fingerprints[index].request,
            chain=chain,
            same_reply=self._may_have_replied(seen, self._history.exchanges[index].reply),
            is_latest=self._exchanges.child(seen) is None,
            seen=seen,
            unbroken=unbroken,
        )

    def _may_have_replied(self, seen: SeenExchange, reply: str) -> bool:
        """The client may hold part of a stopped reply, an earlier one, or one since forgotten."""
        kept = self.replies_to(seen)
        theirs = without_whitespace(reply)
        return not kept or any(
            theirs in without_whitespace(text) or FORGOTTEN in text for text in kept
        )
