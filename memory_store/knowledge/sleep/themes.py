"""Themes with no model: what the user keeps telling of, in their own words."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from math import log1p

import numpy as np

from nca.memory_store.clock import DAY
from nca.memory_store.knowledge.insights import (
    BY_THE_USER,
    MODEL,
    Insight,
    drafted,
    insight_id,
)
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.sleep import clustering
from nca.memory_store.knowledge.sleep.quotable import PAGE, quotable, who
from nca.memory_store.records import LoggedMessage
from nca.memory_store.search.attention import Weighty
from nca.memory_store.search.encoder import Vectors
from nca.memory_store.text.excerpts import shortened
from nca.memory_store.text.gist import gist, personal_clauses
from nca.memory_store.text.sentences import is_question

MOST_EVIDENCE = 24
QUOTES = 3
QUOTE_CHARACTERS = 90
# Traces this alike say one thing again, which is a repeat and no theme.
REPEAT_COSINE = 0.97
HALF_WEIGHT_DAYS = 180
# A group with more of its traces in weightier themes is no theme of its own.
MOST_OVERLAP = 0.67


def find_themes(knowledge: Knowledge, now: datetime, reach: int | None) -> None:
    """Among the messages that no model has read, since it finds better ones in those.

    Themes that go back further than `reach` messages stay, unless weightier ones oust them.
    """
    insights, rules = knowledge.insights, knowledge.file.settings.sleep
    traces = quotable(knowledge, reach)
    in_reach = traces[-1].seq if len(traces) == reach else 0
    unread = knowledge.stretches.unread(trace.seq for trace in traces)
    old: dict[str, Insight] = {}
    taken: set[int] = set()
    for theme in insights.all("theme"):
        seqs = [message.seq for message in knowledge.file.log.by_id(theme.sources)]
        if theme.producer in (*BY_THE_USER, MODEL) or min(seqs, default=0) < in_reach:
            taken.update(seqs)
        else:
            old[theme.id] = theme
    traces, vectors = _with_vectors(
        knowledge, [trace for trace in traces if trace.seq in unread and trace.seq not in taken]
    )
    weighed = [
        (_weight([traces[row] for row in group], vectors[group], now), group)
        for group in clustering.groups(vectors, rules.theme_likeness)
    ]
    new: list[Insight] = []
    read: list[LoggedMessage] = []
    covered: set[int] = set()
    for weight, group in sorted(weighed, key=lambda pair: -pair[0]):
        if len(covered.intersection(group.tolist())) > MOST_OVERLAP * len(group):
            continue
        seqs = _evidence([traces[row] for row in group], vectors[group])
        evidence = knowledge.file.log.by_seq(seqs) if len(seqs) >= rules.theme_traces else []
        evidence = [message for message in evidence if _tells(message.text)]
        conversations = len({message.conversation for message in evidence})
        if len(evidence) >= rules.theme_traces and conversations >= rules.theme_conversations:
            id = insight_id("theme", "", evidence)
            typical = sorted(evidence, key=lambda message: seqs.index(message.seq))[:QUOTES]
            title, text = _quote(typical[0]), _text(evidence, typical)
            new.append(drafted(id, "theme", title, text, weight, evidence))
            read += evidence
            covered.update(group.tolist())
        if len(new) == rules.most_themes:
            break
    insights.replace(old.values(), new, read)
    insights.replace(insights.themes()[rules.most_themes :], [], [])


def _tells(text: str) -> bool:
    """Asking about shoes three times is no theme of a life."""
    return bool(personal_clauses(text)) and not is_question(gist(text))


def _with_vectors(knowledge: Knowledge, traces: Sequence[Weighty]) -> tuple[list[Weighty], Vectors]:
    vectors = np.empty((len(traces), knowledge.search.encoder.width), np.float32)
    kept: list[Weighty] = []
    for start in range(0, len(traces), PAGE):
        page = traces[start : start + PAGE]
        stored = knowledge.search.vectors.of(trace.seq for trace in page)
        for trace in (trace for trace in page if trace.seq in stored):
            vectors[len(kept)] = stored[trace.seq]
            kept.append(trace)
    return kept, clustering.centred(vectors[: len(kept)])


def _weight(traces: Sequence[Weighty], vectors: Vectors, now: datetime) -> float:
    """Higher for a close-knit theme of weighty traces, from many conversations, and lately."""
    conversations = len({trace.conversation for trace in traces})
    closeness = float(np.linalg.norm(vectors.mean(axis=0)))
    strength = log1p(conversations) * closeness * sum(t.weight for t in traces) / len(traces)
    age = max(0.0, now.timestamp() - max(t.said_at for t in traces)) / DAY.total_seconds()
    return strength / (1 + strength) * (0.5 + 0.5 / (1 + age / HALF_WEIGHT_DAYS))


def _evidence(traces: Sequence[Weighty], vectors: Vectors) -> list[int]:
    """The most typical traces, from each conversation in turn."""
    taken: Counter[str] = Counter()
    turns = []
    for place, row in enumerate(np.argsort(-vectors @ vectors.sum(axis=0)).tolist()):
        taken[traces[row].conversation] += 1
        turns.append((taken[traces[row].conversation], place, row))
    chosen: list[int] = []
    for _, _, row in sorted(turns):
        if not chosen or (vectors[chosen] @ vectors[row]).max() < REPEAT_COSINE:
            chosen.append(row)
        if len(chosen) == MOST_EVIDENCE:
            break
    return [traces[row].seq for row in chosen]


def _quote(message: LoggedMessage) -> str:
    return shortened(gist(message.text), QUOTE_CHARACTERS)


def _text(evidence: Sequence[LoggedMessage], typical: Sequence[LoggedMessage]) -> str:
    since = min(message.at for message in evidence)
    quotes = "; ".join(f'"{_quote(one)}"' for one in sorted(typical, key=lambda one: one.at))
    text = f"{who(*evidence)} has come back to this since {since:%B %Y}: {quotes}"
    return text[:1].upper() + text[1:]
