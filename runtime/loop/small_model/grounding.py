"""Keeps the embedded model from inventing the user's life.

Asked what car the user drives, it names one whether or not it was told. So the opening of its
answer to such a question is held back, and spoken only if it draws on the evidence. An answer
in the user's own voice, "My sister works at Novartis", is turned to the second person.
"""

import re
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import aclosing
from itertools import pairwise

import structlog

from nca.memory_store.text.asking import only_asks
from nca.memory_store.text.entities import entity_names
from nca.memory_store.text.roles import is_about_another
from nca.memory_store.text.sentences import sentences
from nca.memory_store.text.words import content_words, fold
from nca.runtime.models.chat import ChatMessage, Delta

# Long enough for a "Yes." or a "Let me see." before the answer.
FEWEST_WORDS_JUDGED = 4

_TITLE = re.compile(r"\b(?:Mrs?|Ms|Dr|Prof|St|[A-Z])\.\s*$")
_ADMITS_IGNORANCE = re.compile(r"\W*(?:I don['’]t know|You (?:haven['’]t|never|didn['’]t))\b", re.I)
# Words that any answer from memory may use, and that therefore prove nothing.
_FRAME = frozenset(content_words("name called told said mentioned user favourite favorite"))
_FIRST_PERSON = re.compile(r"\b(?:I am|I was|I['’]m|I|my|mine|myself|me)\b", re.IGNORECASE)
_SECOND_PERSON = {
    "i am": "you are",
    "i was": "you were",
    "i'm": "you're",
    "i": "you",
    "my": "your",
    "mine": "yours",
    "myself": "yourself",
    "me": "you",
}
# A pronoun and the word that it leads to, such as "my sister" or "I work".
_OWN_PHRASE = re.compile(r"\b(?:my|i(?:['’](?:m|ve)| am| was| have)?) [^\W\d_]+")
_QUOTATION = re.compile(r'"[^"]*"|“[^”]*”')
_ADDRESSES_THE_USER = re.compile(r"\byour?\b", re.IGNORECASE)

logger = structlog.get_logger()


def without_unanswered(history: Sequence[ChatMessage]) -> tuple[ChatMessage, ...]:
    """Less each question that was met with "I don't know", but the latest exchange.

    After a few of them the model says it to everything, capital cities included.
    """
    unanswered = {
        index
        for index, (asked, answer) in enumerate(pairwise(history[:-1]))
        if answer.role == "assistant"
        and _ADMITS_IGNORANCE.match(answer.content)
        and asked.role == "user"
        and only_asks(asked.content)
    }
    return tuple(one for index, one in enumerate(history) if not {index, index - 1} & unanswered)


class Grounding:
    def __init__(self, question: str, evidence: Iterable[str]) -> None:
        self._asked = set(content_words(question)) | _FRAME
        fitting = [text for text in evidence if not is_about_another(question, text)]
        self._users_words = [question, *fitting]
        self._grounds = {word for text in fitting for word in content_words(text)} - self._asked

    async def guard(self, deltas: AsyncGenerator[Delta], instead: str) -> AsyncGenerator[Delta]:
        """The same speech if its opening is sound, and otherwise one sentence in its place."""
        held = ""
        async with aclosing(deltas):
            async for delta in deltas:
                held += delta.text
                if _ADMITS_IGNORANCE.match(held) or _opening(held) != held:
                    break
            if not held:
                return
            opening = _opening(held)
            if not _ADMITS_IGNORANCE.match(held):
                if not self._supports(opening):
                    logger.info("ungrounded_answer_replaced")
                    yield Delta(text=instead)
                    return
                if _speaks_as_user(opening, self._users_words):
                    logger.info("answer_turned_to_the_user")
                    yield Delta(text=_to_the_user(opening))
                    return
            yield Delta(text=held)
            async for delta in deltas:
                yield delta

    def _supports(self, opening: str) -> bool:
        # A name must be there whole, or a town called Harwich becomes Harwich Street.
        wording = fold(" ".join(self._users_words))
        if any(fold(name) not in wording for name in entity_names(opening) if " " in name):
            return False
        # "Yes, you do" adds no word of its own.
        words = set(content_words(opening)) - self._asked
        return bool(words & self._grounds or (self._grounds and not words))


def _opening(speech: str) -> str:
    """Up to the end of the first sentence that could be an answer, or all that there is so far."""
    stops = (speech[:end] for _, end in sentences(speech) if not _TITLE.search(speech[:end]))
    return next((text for text in stops if len(text.split()) >= FEWEST_WORDS_JUDGED), speech)


def _speaks_as_user(sentence: str, users_words: Iterable[str]) -> bool:
    sentence = _QUOTATION.sub("", sentence)
    theirs = {phrase for text in users_words for phrase in _OWN_PHRASE.findall(text.lower())}
    echoed = not theirs.isdisjoint(_OWN_PHRASE.findall(sentence.lower()))
    return echoed and not _ADDRESSES_THE_USER.search(sentence)


def _to_the_user(sentence: str) -> str:
    turned = _FIRST_PERSON.sub(
        lambda match: _SECOND_PERSON[match[0].lower().replace("’", "'")], sentence.strip()
    )
    return turned[:1].upper() + turned[1:]
