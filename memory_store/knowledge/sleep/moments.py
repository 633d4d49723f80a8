"""The sentence of a message that is worth keeping, and the traces that sleep looks at."""

import re
from typing import TYPE_CHECKING, NamedTuple

from nca.memory_store.knowledge.facts.records import WRITTEN_AS_FACTS
from nca.memory_store.records import LoggedMessage
from nca.memory_store.text.clauses import asserted_clauses
from nca.memory_store.text.prose import prose
from nca.memory_store.text.topics import subject_words

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

# At or under this weight a message is small talk.
SMALL_TALK_CEILING = 0.1
PAGE = 2000
# Past this many words of substance, a longer sentence is no better a gist.
ENOUGH_WORDS = 6

_PERSONAL = re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur)\b")
# About the conversation in hand, not about the speaker's life.
_IN_PASSING = re.compile(
    r"\b(?:you|your|(?:I|[Ww]e)'(?:ll|d)|I (?:(?:was|am|have|been|also|just|so|a bit|\w+ly) )*"
    r"(?:wonder|think|guess|bet\b|mean|see\b|heard|agree|need (?:some )?(?:help|adv)|looking for"
    r"|curious|glad|grateful|excited|sure|sorry|tired)\w*)\b"
)


class Told(NamedTuple):
    """A user's message with something in it, without its text."""

    seq: int
    said_at: float
    conversation: str
    weight: float


def told(parts: "Parts", limit: int | None = None) -> list[Told]:
    """Last stored first. Read in pages, so that no turn waits for the whole."""
    found: list[Told] = []
    while limit is None or len(found) < limit:
        rows = parts.db.read(
            f"""SELECT seq, said_at, conversation, max(weight, pinned) FROM messages
               JOIN experiences USING (seq)
               WHERE seq < ? AND role = 'user' AND NOT superseded AND (weight > ? OR pinned)
                 AND conversation NOT IN {WRITTEN_AS_FACTS}
               ORDER BY seq DESC LIMIT ?""",
            (found[-1].seq if found else 2**62, SMALL_TALK_CEILING, PAGE),
        )
        found += map(Told._make, rows)
        if len(rows) < PAGE:
            break
    return found[:limit]


def quotable(parts: "Parts", limit: int | None = None) -> list[Told]:
    """Less what the user has put right. Rules cannot tell what an operator forbids to note."""
    overruled = parts.facts.overruled_sources()
    traces = [] if parts.settings.reading.never else told(parts, limit)
    return [trace for trace in traces if trace.seq not in overruled]


def personal_clauses(text: str) -> list[str]:
    """What the speaker asserts of their own life."""
    return [
        clause
        for clause in asserted_clauses(text)
        if _PERSONAL.search(clause) and not _IN_PASSING.search(clause) and subject_words(clause)
    ]


def gist(text: str) -> str:
    """The sentence that says most of the speaker's life, or else the one that says most."""

    def worth(sentence: str) -> tuple[int, ...]:
        own = len(subject_words(" ".join(personal_clauses(sentence))))
        return min(own, ENOUGH_WORDS), min(len(subject_words(sentence)), ENOUGH_WORDS)

    return max(prose(text), key=worth, default="")


def shortened(text: str, characters: int) -> str:
    """Cut at a word."""
    if len(text) <= characters:
        return text
    head = text[: characters - 1]
    return (head.rpartition(" ")[0] or head).rstrip(" ,;:") + "…"


def who(*messages: LoggedMessage) -> str:
    """The speakers, as the subject of a sentence."""
    names = dict.fromkeys(message.speaker or "the user" for message in messages)
    return " and ".join(list(names)[:2])


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]
