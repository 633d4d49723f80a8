"""A model's telling of the story so far, a passage for each period, from its gists and facts."""

import json
from collections import defaultdict
from datetime import datetime
from typing import Annotated, ClassVar

from nca.memory_store.knowledge.answers import Answer, Lenient
from nca.memory_store.knowledge.calls import ModelProfile, Outcome
from nca.memory_store.knowledge.facts.records import digest
from nca.memory_store.knowledge.insights import BY_THE_USER, MODEL, drafted
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.sleep.citations import Citations, Item, fitting, of_fact, of_gist
from nca.memory_store.knowledge.sleep.story import periods_of
from nca.memory_store.text.excerpts import clipped, quoted

MOST_PERIODS = 16
MOST_CHARACTERS = 36_000
TOKENS_PER_PERIOD = 250
PASSAGE_CHARACTERS = 700

_REFUSED = "story_asked"


class Passage(Answer):
    period: str
    text: str
    cites: list[str]


class Telling(Answer):
    language: str = ""
    passages: Annotated[list[Passage], Lenient]


def next_narration(
    knowledge: Knowledge, profile: ModelProfile, now: datetime
) -> "NarrationCall | None":
    """For the latest periods that have changed since they were last told."""
    with knowledge.file.db.snapshot():
        periods, asked = _periods(knowledge, now), _refused(knowledge)
        lines = knowledge.insights.all("story")
        settled = {line.title for line in lines if line.producer in BY_THE_USER}
        done = asked | {line.id for line in lines}
        due = [t for t, items in periods.items() if t not in settled and _id(t, items) not in done]
        most = max(1, min(MOST_PERIODS, profile.answer_tokens // TOKENS_PER_PERIOD))
        return NarrationCall(knowledge, profile, periods, due[-most:]) if due else None


def retry_refused_periods(knowledge: Knowledge) -> None:
    knowledge.file.db.delete_meta(_REFUSED)


class NarrationCall:
    prompt: ClassVar = "story"
    shape: ClassVar = Telling

    def __init__(
        self,
        knowledge: Knowledge,
        profile: ModelProfile,
        periods: dict[str, list[Item]],
        due: list[str],
    ) -> None:
        self.tokens = TOKENS_PER_PERIOD * (len(due) + 1)
        self._due = {f"p{n}": title for n, title in enumerate(due, start=1)}
        self._ids = {title: _id(title, items) for title, items in periods.items()}
        room = profile.characters(MOST_CHARACTERS, 0.9) // len(due)
        items: dict[str, Item] = {}
        self._cites: dict[str, list[str]] = {}
        for period, title in self._due.items():
            shown = fitting(periods[title], room) or periods[title][:1]
            self._cites[period] = [f"i{len(items) + n}" for n in range(1, len(shown) + 1)]
            items |= zip(self._cites[period], shown, strict=True)
        earlier = list(periods)[: list(periods).index(due[0])][-1:]
        before = [line for line in knowledge.insights.story() if line.title in earlier]
        if before:
            items["before"] = Item(quoted(before[0].text), (), before[0].sources)
        self.citations = Citations(knowledge, items)
        self.values = {
            "before": items["before"].line if before else "(nothing)",
            "periods": "\n".join(
                f"## {period}: {title}\n{self.citations.lines(self._cites[period])}"
                for period, title in self._due.items()
            ),
        }

    def record(self, knowledge: Knowledge, answer: Telling) -> Outcome:
        insights, told = knowledge.insights, {}
        for passage in answer.passages:
            own = self._cites.get(passage.period, [])
            cited = self.citations.cited([id for id in passage.cites if id in own] or own)
            if cited and self.citations.bears_out(passage.text, answer.language):
                title = self._due[passage.period]
                text = clipped(passage.text, PASSAGE_CHARACTERS)
                weight = (list(self._ids).index(title) + 1) / len(self._ids)
                evidence = self.citations.resting(text, cited)
                line = drafted(
                    self._ids[title], "story", title, f"{title}: {text}", weight, cited, MODEL
                )
                told[title] = line.model_copy(update={"sources": tuple(m.id for m in evidence)})
        with knowledge.file.db.write():
            if not self.citations.is_intact(knowledge):
                return Outcome()
            old = [line for line in insights.all("story") if line.title in told]
            insights.replace(old, list(told.values()), self.citations.messages.values())
            # At temperature 0 the same prompt gets the same answer, so a refusal is remembered.
            refused = {self._ids[title] for title in self._due.values() if title not in told}
            asked = (_refused(knowledge) & set(self._ids.values())) | refused
            knowledge.file.db.set_meta(_REFUSED, json.dumps(sorted(asked)))
        return Outcome(insights=len(told))

    def put_off(self, knowledge: Knowledge) -> None:
        """Its periods stay due."""


def _periods(knowledge: Knowledge, now: datetime) -> dict[str, list[Item]]:
    """Oldest first. In each, events and changes come before gists, in case not all fit."""
    gists = knowledge.stretches.latest(now)[::-1]
    facts = [
        fact
        for fact in knowledge.facts.history()
        if fact.producer == "reading" and fact.kind in ("event", "plan") and fact.said_at <= now
    ]
    title = periods_of(knowledge)
    dated = [(fact.said_at, of_fact(fact)) for fact in facts]
    dated += [(stretch.start, of_gist(stretch)) for stretch in gists]
    periods: defaultdict[str, list[Item]] = defaultdict(list)
    for moment, _ in sorted(dated, key=lambda pair: pair[0]):
        periods[title(moment)] = []
    for moment, item in dated:
        periods[title(moment)].append(item)
    return dict(periods)


def _id(title: str, items: list[Item]) -> str:
    return digest(title, *(item.line for item in items))


def _refused(knowledge: Knowledge) -> set[str]:
    return set(json.loads(knowledge.file.db.get_meta(_REFUSED) or "[]"))
