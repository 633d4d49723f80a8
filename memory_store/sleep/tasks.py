"""What sleep has to ask a model, and what becomes of the answers."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np

from nca.memory_store.clock import DAY
from nca.memory_store.language.prose import prose
from nca.memory_store.language.statements import statements
from nca.memory_store.language.topics import subject_words
from nca.memory_store.records import LoggedMessage, Record
from nca.memory_store.search.encoder import unit
from nca.memory_store.sleep.gists import gist, personal_clauses, sentence_case, shortened, who
from nca.memory_store.sleep.insights import Insights
from nca.memory_store.sleep.records import Insight
from nca.memory_store.sleep.support import in_first_person, keeps_to, supported_fact

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

PRODUCER = "model/1"
# Under a rule's, but near enough that a model's fact can still retire one.
CONFIDENCE = 0.6
CANDIDATES = 200
MOST_CLAUSES = 2
CLAUSE_CHARACTERS = 200
# A message this many days old is read after a new one of half its weight.
HALF_PRIORITY_DAYS = 30
GISTS_SHOWN = 4
GIST_CHARACTERS = 140
# A theme may generalise, and the story may only retell.
OWN_WORDS = {"theme": 0.0, "story": 0.75}
LEAST_COSINE = 0.35


class Reading(Record):
    """A message, and those of its clauses in which the rules found nothing."""

    message: LoggedMessage
    clauses: tuple[str, ...]


class Wording(Record):
    insight: Insight
    evidence: tuple[LoggedMessage, ...]
    gists: tuple[str, ...]


def next_reading(parts: "Parts", now: datetime) -> Reading | None:
    """Newest and weightiest first. Messages with nothing for a model are settled on the way."""
    while seqs := _owed(parts, now):
        messages = {message.seq: message for message in parts.log.by_seq(seqs)}
        settled, found = [], None
        for message in filter(None, map(messages.get, seqs)):
            if clauses := _unread_clauses(parts, message):
                found = Reading(message=message, clauses=clauses)
                break
            settled.append(message)
        with parts.db.write():
            unchanged = [message.seq for message in parts.log.unchanged(settled)]
            parts.work.finish("consolidate", unchanged)
        if found or not unchanged:
            return found
    return None


def record_facts(parts: "Parts", reading: Reading, sentences: Sequence[str]) -> list[str]:
    """Returns the facts that the message supports, which alone are kept."""
    message = reading.message
    found = dict.fromkeys(
        statement
        for sentence in prose("\n".join(sentences))
        for statement in supported_fact(sentence, reading.clauses, message.speaker)
    )
    with parts.db.write():
        if not parts.log.unchanged([message]):
            return []
        for statement in found:
            parts.facts.add(statement, [message], min(CONFIDENCE, statement.confidence), PRODUCER)
        parts.work.finish("consolidate", [message.seq])
    return [statement.text for statement in found if statement.change != "ended"]


def next_wording(parts: "Parts") -> Wording | None:
    with parts.db.snapshot():
        if not (insight := Insights(parts).next_to_word()):
            return None
        evidence = sorted(parts.log.by_id(insight.sources), key=lambda m: (m.at, m.seq))
    # One speaker's, since the model is told of one person; spread over the whole span of time.
    own = [message for message in evidence if message.speaker == evidence[-1].speaker]
    shown = [own[round(n)] for n in np.linspace(0, len(own) - 1, min(GISTS_SHOWN, len(own)))]
    gists = tuple(shortened(gist(message.text), GIST_CHARACTERS) for message in shown)
    return Wording(insight=insight, evidence=tuple(evidence), gists=gists)


def record_wording(parts: "Parts", wording: Wording, sentence: str) -> bool:
    """False where the sentence strays from the evidence: the rules' wording then stands."""
    insight, insights = wording.insight, Insights(parts)
    sentence = " ".join(sentence.split())
    is_sound = (
        sentence.endswith((".", "!"))
        and keeps_to(sentence, wording.gists, OWN_WORDS[insight.kind])
        and _is_near(parts, sentence, wording.gists)
    )
    text = sentence.replace("The user", who(wording.evidence[-1]), 1)
    text = f"{insight.title}: {text}" if insight.kind == "story" else sentence_case(text)
    with parts.db.write():
        if len(parts.log.unchanged(wording.evidence)) < len(wording.evidence):
            return False
        insights.count_attempt(insight.id, final=True)
        return is_sound and insights.reword(insight, text, PRODUCER)


def put_off(parts: "Parts", task: Reading | Wording) -> None:
    """After a failed call. The task goes to the back, so that it cannot hold up the rest."""
    if isinstance(task, Reading):
        parts.work.fail("consolidate", [task.message.seq])
    else:
        Insights(parts).count_attempt(task.insight.id, final=False)


def _owed(parts: "Parts", now: datetime) -> list[int]:
    rows = parts.db.read(
        """SELECT seq FROM work JOIN messages USING (seq) JOIN experiences USING (seq)
           WHERE kind = 'consolidate' AND NOT superseded
           ORDER BY failures, max(weight, pinned) / (1 + max(0, ? - said_at) / ?) DESC, seq DESC
           LIMIT ?""",
        (now.timestamp(), HALF_PRIORITY_DAYS * DAY.total_seconds(), CANDIDATES),
    )
    return [seq for (seq,) in rows]


def _unread_clauses(parts: "Parts", message: LoggedMessage) -> tuple[str, ...]:
    if parts.db.value("SELECT 1 FROM notes WHERE seq = ?", (message.seq,)):
        return ()
    clauses = [
        clause
        for clause in personal_clauses(message.text)
        if clause.lower().startswith(("i ", "my ", "we ", "our "))
        and len(clause) <= CLAUSE_CHARACTERS
        and len(subject_words(clause)) > 1
        and not statements(clause, message.speaker)
    ]
    return tuple(clauses[:MOST_CLAUSES])


def _is_near(parts: "Parts", sentence: str, gists: Sequence[str]) -> bool:
    vectors = parts.index.embed([in_first_person(sentence), *gists])
    return float(vectors[0] @ unit(vectors[1:].sum(axis=0))) >= LEAST_COSINE
