"""One history, told to a fresh memory and then questioned."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from nca.eval.datasets import History, Question
from nca.eval.retrieval.baselines import Baselines
from nca.eval.retrieval.unmentioned import unmentioned
from nca.memory_store.records import Record
from nca.memory_store.search.encoder import Encoder
from nca.memory_store.settings import MemorySettings
from nca.memory_store.store import MemoryStore

LIMITS = (10, 25)
NCA = "NCA"

Opener = Callable[[MemorySettings], MemoryStore]


class Outcome(Record):
    """For each arm, the share of the question's evidence that it found within each of LIMITS."""

    question: str
    category: str
    found: dict[str, tuple[float, ...]]


class Trial(Record):
    outcomes: tuple[Outcome, ...]
    # By kind of never-mentioned subject, whether each question recalled nothing.
    silences: dict[str, list[bool]]


def scored(history: History) -> list[Question]:
    return [
        question for question in history.questions if question.evidence and not question.abstain
    ]


@contextmanager
def remembered(history: History, settings: MemorySettings, encoder: Encoder) -> Iterator[Opener]:
    """A temporary memory of the history, to open under any settings."""
    now = history.questions[0].at
    with tempfile.TemporaryDirectory(prefix="nca-eval-") as folder:

        def opened(settings: MemorySettings) -> MemoryStore:
            path = Path(folder) / "memory.db"
            return MemoryStore.open(path, settings=settings, encoder=encoder, clock=lambda: now)

        with opened(settings) as memory:
            memory.remember(history.messages)
        yield opened


def run(history: History, arms: Mapping[str, MemorySettings], encoder: Encoder) -> Trial:
    """`arms` holds the settings to recall with, among them NCA's own."""
    questions, most = scored(history), max(LIMITS)
    plain = Baselines(history.messages, encoder)
    # First, so that a failing encoder is an error here, and not a recall by words alone.
    picks: dict[str, list[list[str | None]]] = {
        name: [[message.id for message in pick(question.text, most)] for question in questions]
        for name, pick in (
            ("recent only", plain.recent),
            ("BM25", plain.bm25),
            ("dense", plain.dense),
            ("plain hybrid", plain.hybrid),
        )
    }
    with remembered(history, arms[NCA], encoder) as opened:
        for name, settings in arms.items():
            with opened(settings) as memory:
                picks[name] = [
                    [hit.source_id for hit in memory.recall(q.text, limit=most, at=q.at)]
                    for q in questions
                ]
        with opened(arms[NCA]) as memory:
            silences = {
                kind: [not memory.recall(text) for text in texts]
                for kind, texts in unmentioned(history).items()
            }
    outcomes = tuple(
        Outcome(
            question=question.id,
            category=question.category,
            found={name: shares(question, ids[number]) for name, ids in picks.items()},
        )
        for number, question in enumerate(questions)
    )
    return Trial(outcomes=outcomes, silences=silences)


def shares(question: Question, ids: Sequence[str | None]) -> tuple[float, ...]:
    evidence = question.evidence
    return tuple(len(evidence.intersection(ids[:limit])) / len(evidence) for limit in LIMITS)
