"""A model's look over the facts: it merges duplicates, ends what has lapsed, and finds themes."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Annotated, ClassVar

from nca.memory_store.clock import DAY
from nca.memory_store.errors import NotFoundError
from nca.memory_store.knowledge.answers import Answer, Lenient
from nca.memory_store.knowledge.calls import ModelProfile, Outcome
from nca.memory_store.knowledge.facts.records import Fact
from nca.memory_store.knowledge.facts.timeline import Version
from nca.memory_store.knowledge.insights import (
    BY_THE_USER,
    MODEL,
    Insight,
    drafted,
    insight_id,
)
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.portrait.sections import importance_of, retention
from nca.memory_store.knowledge.sleep.citations import Citations, fitting, of_fact, of_gist
from nca.memory_store.text.excerpts import clipped

FACT_CHARACTERS = 36_000
GIST_CHARACTERS = 12_000
ANSWER_TOKENS = 3000
FEWEST_ITEMS = 4
TITLE_CHARACTERS = 80
THEME_CHARACTERS = 500
# A theme with more of its evidence in one that the user put right is that theme again.
MOST_OVERLAP = 0.5
# Only the user, or their saying so, ends these.
NEVER_LAPSE = ("constraint", "instruction", "preference", "event", "promise")

_REFLECTED = "reflected"


class Same(Answer):
    facts: list[str]


class Outdated(Answer):
    fact: str
    by: str = ""


class Theme(Answer):
    title: str
    text: str
    cites: list[str]


class Reflection(Answer):
    language: str = ""
    duplicates: Annotated[list[Same], Lenient] = []
    outdated: Annotated[list[Outdated], Lenient] = []
    themes: Annotated[list[Theme], Lenient]


def next_reflection(
    knowledge: Knowledge, profile: ModelProfile, now: datetime
) -> "ReflectionCall | None":
    """None if the facts and gists are as the last reflection left them, or too few to connect."""
    seen = _seen(knowledge.facts.stamp(), knowledge.stretches.stamp())
    if seen == knowledge.file.db.get_meta(_REFLECTED):
        return None
    call = ReflectionCall(knowledge, profile, now)
    return call if len(call.citations.items) >= FEWEST_ITEMS else None


def reflect_again(knowledge: Knowledge) -> None:
    knowledge.file.db.delete_meta(_REFLECTED)


class ReflectionCall:
    prompt: ClassVar = "reflection"
    shape: ClassVar = Reflection

    def __init__(self, knowledge: Knowledge, profile: ModelProfile, now: datetime) -> None:
        self._now = now
        self.tokens = min(ANSWER_TOKENS, profile.answer_tokens)
        with knowledge.file.db.snapshot():
            self._stamp, self._gists = knowledge.facts.stamp(), knowledge.stretches.stamp()
            held = knowledge.facts.valid_at(now)
            ranked = sorted(held, key=lambda fact: -_retention(fact, now))
            count = len(fitting(map(of_fact, ranked), profile.characters(FACT_CHARACTERS, 0.7)))
            shown = {fact.id for fact in ranked[:count]}
            kept = (fact for fact in held if fact.id in shown)
            self._facts = {f"f{n}": fact for n, fact in enumerate(kept, start=1)}
            latest = map(of_gist, knowledge.stretches.latest(now, GIST_CHARACTERS // 100))
            told = reversed(fitting(latest, profile.characters(GIST_CHARACTERS, 0.25)))
            gists = {f"g{n}": item for n, item in enumerate(told, start=1)}
            items = {id: of_fact(fact) for id, fact in self._facts.items()} | gists
            self.citations = Citations(knowledge, items)
        self.values = {
            "today": str(now.astimezone(knowledge.file.settings.zone).date()),
            "facts": self.citations.lines(self._facts),
            "gists": self.citations.lines(gists),
        }

    def record(self, knowledge: Knowledge, answer: Reflection) -> Outcome:
        insights = knowledge.insights
        themes = list(self._themes(knowledge, answer))[: knowledge.file.settings.sleep.most_themes]
        with knowledge.file.db.write():
            if knowledge.facts.stamp() != self._stamp or not self.citations.is_intact(knowledge):
                return Outcome()
            for same in answer.duplicates:
                self._merge(knowledge, same)
            for outdated in answer.outdated:
                self._end(knowledge, outdated)
            old = [theme for theme in insights.all("theme") if theme.producer == MODEL]
            insights.replace(old, themes, self.citations.messages.values())
            knowledge.file.db.set_meta(_REFLECTED, _seen(knowledge.facts.stamp(), self._gists))
        return Outcome(insights=len(themes))

    def put_off(self, knowledge: Knowledge) -> None:
        """It is due for as long as the facts or gists differ from those last reflected on."""

    def _themes(self, knowledge: Knowledge, answer: Reflection) -> Iterator[Insight]:
        rules = knowledge.file.settings.sleep
        settled = {
            id
            for theme in knowledge.insights.all("theme")
            if theme.producer in BY_THE_USER
            for id in theme.sources
        }
        for place, theme in enumerate(answer.themes):
            cited = self.citations.cited(theme.cites)
            if (
                len(cited) >= rules.theme_traces
                and len({message.conversation for message in cited}) >= rules.theme_conversations
                and sum(message.id in settled for message in cited) <= MOST_OVERLAP * len(cited)
                and self.citations.bears_out(theme.text, answer.language)
            ):
                title = clipped(theme.title, TITLE_CHARACTERS)
                text = clipped(theme.text, THEME_CHARACTERS)
                evidence = self.citations.resting(f"{title} {text}", cited)
                weight = 1 - place / (2 * len(answer.themes))
                id = insight_id("theme", text, evidence)
                yield drafted(id, "theme", title, text, weight, evidence, MODEL)

    def _merge(self, knowledge: Knowledge, same: Same) -> None:
        """Into one version, with the sources of them all and the wording of the first."""
        versions = [
            one for id in dict.fromkeys(same.facts) if (one := self._version(knowledge, id))
        ]
        if len(versions) < 2:
            return
        revision = 1 + max(one.best.revision for one in versions)
        latest = max(versions, key=lambda one: one.changes[-1].said_at).first
        joined = {"matter": latest.matter, "version": latest.version}
        for version in versions:
            if not _is_users(version):
                knowledge.facts.revise(version.changes, **joined)
        if not _is_users(versions[0]):
            knowledge.facts.revise([versions[0].best], **joined, revision=revision)

    def _end(self, knowledge: Knowledge, outdated: Outdated) -> None:
        if not (old := self._version(knowledge, outdated.fact)):
            return
        if not outdated.by:
            if old.first.kind not in NEVER_LAPSE and not _is_users(old):
                knowledge.facts.revise(old.changes[-1:], valid_to=self._now)
        elif (new := self._version(knowledge, outdated.by)) and (
            new.changes[-1].said_at > old.changes[-1].said_at
        ):
            # As a link and not a date, so that forgetting the newer fact reopens the older.
            same_matter = [c for c in knowledge.facts.changes() if c.matter == old.first.matter]
            knowledge.facts.revise(same_matter, matter=new.first.matter)

    def _version(self, knowledge: Knowledge, id: str) -> Version | None:
        """None for an id that was never shown, or a fact that this answer has already moved."""
        with suppress(KeyError, NotFoundError):
            return knowledge.facts.version(self._facts[id].id)
        return None


def _seen(facts: int | None, gists: int | None) -> str:
    return f"{facts} {gists}"


def _is_users(version: Version) -> bool:
    return any(change.producer in ("user", "import") for change in version.changes)


def _retention(fact: Fact, now: datetime) -> float:
    age = (now - fact.said_at) / DAY
    return retention(importance_of(fact), fact.confidence, age, len(fact.sources) - 1)
