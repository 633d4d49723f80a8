"""Finds the memories that are about a subject, for the user to look over before they go."""

import re
from collections.abc import Sequence

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.forgetting.by_meaning import nearest_cosines
from nca.memory_store.forgetting.by_words import rare_words
from nca.memory_store.forgetting.redaction import Redaction
from nca.memory_store.forgetting.repeats import Repeats
from nca.memory_store.records import LoggedMessage, Record, checked_text
from nca.memory_store.search.search import Search
from nca.memory_store.storage.log import EVERYTHING, Log
from nca.memory_store.text.words import content_words
from nca.memory_store.workspace.items import Items

# Cosines with the subject: of a message that lacks its words, and of one that has its name.
NEAR = 0.33
NEAR_WITH_NAME = 0.25
# Two texts that are both in the first person come near for that alone.
_OWNER = re.compile(r"^\s*(?:my|our|the)\s+", re.IGNORECASE)
_GOES_ON = re.compile(r"\s*(?:s?he|they|his|her|their)\b", re.IGNORECASE)


class Memory(Record):
    id: str
    text: str


class Preview(Record):
    memories: list[Memory]


def about(search: Search, items: Items, subject: str, among: Log) -> list[Memory]:
    """Oldest first. A reply is listed only if it would still tell of it once the rest had gone."""
    wanted = _Subject(search, checked_text(subject, "subject"))
    messages = among.messages(EVERYTHING)
    said = wanted.among([message for message in messages if message.role == "user"])
    redaction = Redaction(search.file, items, Repeats(search, said, ""))
    answers = {answer.seq for answer in redaction.answers}
    left = [
        message
        for message in messages
        if message.role != "user"
        and message.seq not in answers
        and wanted.is_named_in(redaction.texts.get(message.seq, message.text))
    ]
    found = sorted([*said, *left], key=lambda message: message.seq)
    return [Memory(id=message.id, text=message.text) for message in found]


class _Subject:
    """With a name in it, only what has that name is about it: "Ana" is near "Anna" in meaning."""

    def __init__(self, search: Search, text: str) -> None:
        self._search = search
        tokens = _OWNER.sub("", text).split()
        words = content_words(text)
        if not words:
            raise InvalidInputError(f"{text!r} names no subject. Give a name or a few words.")
        self._words = set(words)
        capitalised = {token for token in text.split()[1:] if token.istitle()}
        self._names = set(content_words(" ".join(rare_words(text) | capitalised)))
        self._names |= {word for word in words if any(map(str.isdigit, word))}
        # "My sister Ana" is Ana, while "Ana's illness" is only some of what is known of her.
        self._is_a_name = words[-1] in self._names
        self._topic = " ".join(t for t in tokens if self._names.isdisjoint(content_words(t)))

    def is_named_in(self, text: str) -> bool:
        return (self._names if self._is_a_name else self._words) <= set(content_words(text))

    def among(self, said: Sequence[LoggedMessage]) -> list[LoggedMessage]:
        found = {message.seq for message in said if self.is_named_in(message.text)}
        if not self._is_a_name:
            named = [one.seq for one in said if self._names <= set(content_words(one.text))]
            least = NEAR_WITH_NAME if self._names else NEAR
            cosines = nearest_cosines(self._search, named, self._topic)
            found |= {seq for seq, cosine in cosines.items() if cosine >= least}
        previous: dict[str, int] = {}
        for message in said:
            if previous.get(message.conversation) in found and _goes_on(message.text):
                found.add(message.seq)
            previous[message.conversation] = message.seq
        return [message for message in said if message.seq in found]


def _goes_on(text: str) -> bool:
    """As "She starts chemo on Monday" does, with no word of what it is about."""
    return bool(_GOES_ON.match(text))
