"""Decides which sentences repeat something that is being forgotten."""

from collections.abc import Iterable
from functools import cached_property

from nca.memory_store.forgetting.by_meaning import Meaning
from nca.memory_store.forgetting.by_words import Overlap, Wording, words_in
from nca.memory_store.forgetting.provenance import Seen
from nca.memory_store.forgetting.still_said import StillSaid
from nca.memory_store.records import LoggedMessage
from nca.memory_store.search.search import Search
from nca.memory_store.storage.tombstones import FORGOTTEN
from nca.memory_store.text.sentences import Place, sentences

# The cosine that makes a sentence a repeat. The more words it shares, the less it takes.
NEAR_ENOUGH = {Overlap.NONE: 0.5, Overlap.SOME: 0.42}
# A message may have been in every prompt for years. Past so many sentences, one is encoded only if
# it shares a word with the message, or stands in a reply on its topic.
ALL_COMPARED = 1000


class Repeats:
    """`kept` is the text that an edit leaves. No text is judged twice."""

    def __init__(self, search: Search, forgotten: Iterable[LoggedMessage], kept: str) -> None:
        self.forgotten = sorted(forgotten, key=lambda message: message.seq)
        self._search = search
        self._still_said = StillSaid(search, self.forgotten)
        self._kept = kept
        self._compared = 0
        self._redacted: dict[tuple[str, Seen, bool], str] = {}

    def redact(self, text: str, seen: Seen, *, seq: int = 0, by_meaning: bool = True) -> str:
        """The text with a mark for each sentence that repeats one of the messages `seen`."""
        if (key := (text, seen, by_meaning)) not in self._redacted:
            self._redacted[key] = _marked(text, self._repeats(text, seen, seq, by_meaning))
        return self._redacted[key]

    def _repeats(self, text: str, seen: Seen, seq: int, by_meaning: bool) -> set[Place]:
        overlaps = {
            place: self._wording.overlap(text[slice(*place)], seen)
            for place in sentences(text)
            if words_in(text[slice(*place)])
        }
        repeats = {place for place, overlap in overlaps.items() if overlap is Overlap.ENOUGH}
        unsure = {place: text[slice(*place)].strip() for place in overlaps if place not in repeats}
        if not (by_meaning and unsure):
            return repeats
        if self._compared >= ALL_COMPARED and not self._meaning.is_on_topic(text, seq):
            unsure = {place: one for place, one in unsure.items() if self._wording.touches(one)}
        self._compared += len(unsure)
        cosines = zip(unsure, self._meaning.nearness(text, [*unsure.values()], seen), strict=True)
        return repeats | {place for place, near in cosines if near >= NEAR_ENOUGH[overlaps[place]]}

    @cached_property
    def _wording(self) -> Wording:
        return Wording(self.forgotten, self._still_said, self._kept)

    @cached_property
    def _meaning(self) -> Meaning:
        return Meaning(self._search, self.forgotten, self._still_said, self._kept)


def _marked(text: str, repeats: set[Place]) -> str:
    if not repeats:
        return text
    kept: list[str] = []
    for start, end in sentences(text):
        sentence = text[start:end]
        if (start, end) in repeats:
            if kept and kept[-1].rstrip() == FORGOTTEN:
                kept.pop()
            sentence = FORGOTTEN + sentence[len(sentence.rstrip()) :]
        kept.append(sentence)
    return "".join(kept)
