"""Keeps the embedded model from inventing the user's life.

Asked what car the user drives, it names one whether or not it was told. So the opening of its
answer to such a question is held back until it shows a word from the evidence.
"""

import re
from collections.abc import AsyncGenerator, Iterable, Sequence
from contextlib import aclosing
from itertools import pairwise

import structlog

from nca.memory_store.language.roles import is_about_another
from nca.memory_store.language.sentences import sentences
from nca.memory_store.language.words import content_words
from nca.runtime.models.chat import ChatMessage, Delta
from nca.runtime.perception.intent import only_asks

# Long enough for a "Yes." or a "Let me see." before the answer.
FEWEST_WORDS_JUDGED = 4

_ADMITS_IGNORANCE = re.compile(r"\W*(?:I don['’]t know|You (?:haven['’]t|never|didn['’]t))\b", re.I)
# Words that any answer from memory may use, and that therefore prove nothing.
_FRAME = frozenset(content_words("name called told said mentioned user favourite favorite"))

logger = structlog.get_logger()


def without_shrugs(history: Sequence[ChatMessage]) -> list[ChatMessage]:
    """Less each question that was met with "I don't know", but the latest exchange.

    After a few of them the model says it to everything, capital cities included.
    """
    shrugs = {
        index
        for index, (asked, answer) in enumerate(pairwise(history[:-1]))
        if answer.role == "assistant"
        and _ADMITS_IGNORANCE.match(answer.content)
        and asked.role == "user"
        and only_asks(asked.content)
    }
    return [message for index, message in enumerate(history) if not {index, index - 1} & shrugs]


class Grounding:
    def __init__(self, question: str, evidence: Iterable[str]) -> None:
        self._asked = set(content_words(question)) | _FRAME
        fitting = [text for text in evidence if not is_about_another(question, text)]
        self._grounds = {word for text in fitting for word in content_words(text)} - self._asked

    async def guard(self, deltas: AsyncGenerator[Delta], instead: str) -> AsyncGenerator[Delta]:
        """The same speech if the evidence supports its opening, and otherwise `instead`."""
        held, supported = "", None
        async with aclosing(deltas):
            async for delta in deltas:
                held += delta.text
                if (supported := self._supports(held, whole=False)) is not None:
                    break
            if supported or (supported is None and self._supports(held, whole=True)):
                yield Delta(text=held)
                async for delta in deltas:
                    yield delta
                return
        if held:
            logger.debug("ungrounded_answer_replaced")
            yield Delta(text=instead)

    def _supports(self, speech: str, *, whole: bool) -> bool | None:
        """None while it is too early to tell."""
        # The last word may be half written.
        settled = speech if whole else re.sub(r"\w+\Z", "", speech)
        words = set(content_words(settled))
        if words & self._grounds or _ADMITS_IGNORANCE.match(settled):
            return True
        opening = settled[: sentences(settled)[-1][0]] if settled else ""
        if not whole and len(opening.split()) < FEWEST_WORDS_JUDGED:
            return None
        # "Yes, you do" adds no word of its own.
        return bool(self._grounds) and not words - self._asked
