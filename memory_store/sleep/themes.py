"""Themes: what several traces from several conversations are about, though none of them says so."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from math import log1p, sqrt
from typing import TYPE_CHECKING

import numpy as np

from nca.memory_store.clock import DAY
from nca.memory_store.language.entities import entity_names
from nca.memory_store.language.prose import prose
from nca.memory_store.language.topics import subject_words
from nca.memory_store.language.words import fold
from nca.memory_store.records import LoggedMessage
from nca.memory_store.search.encoder import Vectors, unit
from nca.memory_store.sleep import clustering
from nca.memory_store.sleep.gists import PAGE, Told, sentence_case, told, who
from nca.memory_store.sleep.insights import BY_THE_USER, Insights, drafted, insight_id
from nca.memory_store.sleep.records import Insight

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

MOST_EVIDENCE = 24
CANDIDATE_WORDS = 24
TITLE_WORDS = 4
# Traces this alike say one thing again, which is a repeat and no theme.
REPEAT_COSINE = 0.97
HALF_WEIGHT_DAYS = 180
# A group with more of its traces in weightier themes is no theme of its own.
MOST_OVERLAP = 0.67

_ASKS_OF_ONESELF = re.compile(
    r"(?:wh\w+|how (?:old|tall|many|much))[^.?!]{0,30}\b(?:my|(?:do|did|am|was) i)\b[^.?!]{0,40}\?",
    re.IGNORECASE,
)
_WORD = re.compile(r"\w[\w+#-]{1,29}")


def find_themes(parts: "Parts", now: datetime, reach: int | None) -> None:
    """Themes that go back further than `reach` messages stay, unless weightier ones oust them."""
    insights, rules = Insights(parts), parts.settings.sleep
    traces = told(parts, reach)
    in_reach = traces[-1].seq if len(traces) == reach else 0
    old: dict[str, Insight] = {}
    taken: set[int] = set()
    for theme in insights.all("theme"):
        seqs = [message.seq for message in parts.log.by_id(theme.sources)]
        if theme.producer in BY_THE_USER or min(seqs, default=0) < in_reach:
            taken.update(seqs)
        else:
            old[theme.id] = theme
    traces, vectors = _with_vectors(parts, [trace for trace in traces if trace.seq not in taken])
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
        evidence = parts.log.by_seq(seqs) if len(seqs) >= rules.theme_traces else []
        evidence = [message for message in evidence if not _only_tests_memory(message.text)]
        conversations = len({message.conversation for message in evidence})
        if len(evidence) >= rules.theme_traces and conversations >= rules.theme_conversations:
            id = insight_id("theme", "", evidence)
            title = old[id].title if id in old else _title(parts, evidence, vectors[group])
            new.append(drafted(id, "theme", title, _text(parts, title, evidence), weight, evidence))
            read += evidence
            covered.update(group.tolist())
        if len(new) == rules.most_themes:
            break
    insights.replace(old.values(), new, read)
    insights.replace(insights.themes()[rules.most_themes :], [], [])


def _only_tests_memory(text: str) -> bool:
    """Asking "What is my shoe size?" is no sign of an interest in shoes."""
    return bool(_ASKS_OF_ONESELF.fullmatch(text.strip()))


def _with_vectors(parts: "Parts", traces: Sequence[Told]) -> tuple[list[Told], Vectors]:
    vectors = np.empty((len(traces), parts.encoder.width), np.float32)
    kept: list[Told] = []
    for start in range(0, len(traces), PAGE):
        page = traces[start : start + PAGE]
        stored = parts.index.vectors(trace.seq for trace in page)
        for trace in (trace for trace in page if trace.seq in stored):
            vectors[len(kept)] = stored[trace.seq]
            kept.append(trace)
    return kept, clustering.centred(vectors[: len(kept)])


def _weight(traces: Sequence[Told], vectors: Vectors, now: datetime) -> float:
    """Higher for a close-knit theme of weighty traces, from many conversations, and lately."""
    conversations = len({trace.conversation for trace in traces})
    closeness = float(np.linalg.norm(vectors.mean(axis=0)))
    strength = log1p(conversations) * closeness * sum(t.weight for t in traces) / len(traces)
    age = max(0.0, now.timestamp() - max(t.said_at for t in traces)) / DAY.total_seconds()
    return strength / (1 + strength) * (0.5 + 0.5 / (1 + age / HALF_WEIGHT_DAYS))


def _evidence(traces: Sequence[Told], vectors: Vectors) -> list[int]:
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


def _title(parts: "Parts", evidence: Sequence[LoggedMessage], vectors: Vectors) -> str:
    """Of the words that the evidence uses, those that mean most nearly what all of it does."""
    spellings: defaultdict[str, list[str]] = defaultdict(list)
    spans = parts.index.event_times(message.seq for message in evidence).values()
    times = {word for some in spans for span in some for word in fold(span.phrase).split()}
    no_subject = times | {fold(message.speaker or "") for message in evidence}
    for message in evidence:
        names = {word for name in entity_names(message.text) for word in name.split()}
        written = {
            stems[0]: word if word in names or word.isupper() else word.lower()
            for word in _WORD.findall(" ".join(prose(message.text)))
            if fold(word) not in no_subject
            and not word.isdigit()
            and (stems := subject_words(word))
        }
        for stem, word in written.items():
            spellings[stem].append(word)
    common = sorted(spellings.values(), key=len, reverse=True)[:CANDIDATE_WORDS]
    if not (words := [Counter(uses).most_common(1)[0][0] for uses in common]):
        return "one subject"
    nearness = parts.index.embed(words) @ unit(vectors.sum(axis=0))
    scores = nearness * [sqrt(len(uses)) for uses in common]
    title: list[str] = []
    for word in (words[row] for row in np.argsort(-scores)):
        if set(subject_words(word)).isdisjoint(subject_words(" ".join(title))):
            title.append(word)
    return ", ".join(title[:TITLE_WORDS])


def _text(parts: "Parts", title: str, evidence: Sequence[LoggedMessage]) -> str:
    since = min(message.at for message in evidence).astimezone(parts.settings.zone)
    return sentence_case(f"{who(*evidence)} kept coming back to: {title} (since {since:%B %Y}).")
