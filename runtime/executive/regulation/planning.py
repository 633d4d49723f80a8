"""Before a turn speaks: how much effort it gets, from which model, and how sure it is."""

from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING, Literal

from nca.configs import wording
from nca.memory_store.knowledge.directives import Length
from nca.memory_store.records import LoggedMessage, Record
from nca.memory_store.storage.disk_space import free_mb
from nca.memory_store.workspace.outcomes import Expectations
from nca.runtime.executive.regulation import calibration, routing, style
from nca.runtime.executive.regulation.domains import SUBJECTS, Domain, domain_of
from nca.runtime.executive.regulation.drives import is_budget_low
from nca.runtime.models.chat import ModelRole
from nca.runtime.settings import DriveSettings, RegulationSettings
from nca.subminds.contract import Percept

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

Arousal = Literal["quick", "routine", "full"]
Strategy = Literal["usual", "deeper"]

_STRATEGIES: tuple[Strategy, ...] = ("usual", "deeper")


class Standing(Record):
    """What regulation knows of a user as a turn opens."""

    expected: Expectations = {}
    wish: Length | None = None
    spent: int = 0
    free_mb: float = float("inf")


class Plan(Record):
    domain: Domain = "chat"
    arousal: Arousal = "routine"
    model: ModelRole = "reasoner"
    recall: Strategy = "usual"
    confidence: float = calibration.UNTESTED.reward


def standing(parts: "Parts") -> Standing:
    return Standing.model_construct(
        expected=parts.workspace.outcomes.expectations(),
        spent=parts.workspace.spending.today(),
        free_mb=free_mb(parts.db.path),
    )


class Regulator:
    def __init__(self, settings: RegulationSettings, drives: DriveSettings) -> None:
        self._settings = settings
        self._drives = drives

    def plan(
        self,
        message: LoggedMessage,
        percept: Percept,
        known: Standing,
        *,
        may_be_light: bool,
        is_awaited: bool,
    ) -> Plan:
        """`is_awaited` if the agent has just asked something, so that even "ok" means more."""
        domain, random = domain_of(message.text, percept), Random(message.id)
        arousal = self._arousal(percept, is_awaited)
        learned = known.expected if self._settings.routing else {}
        models: list[ModelRole] = ["reasoner", "light"] if may_be_light else ["reasoner"]
        if may_be_light and is_budget_low(known.spent, self._drives):
            models = ["light"]
        elif arousal == "quick":
            models.reverse()
        record = known.expected.get(("model", domain), {}) if self._settings.calibration else {}
        return Plan(
            domain=domain,
            arousal=arousal,
            model=routing.choose(models, learned.get(("model", domain), {}), random),
            recall=routing.choose(_STRATEGIES, learned.get(("recall", domain), {}), random),
            confidence=calibration.confidence(record),
        )

    def notes(
        self, plan: Plan, percept: Percept, said: Sequence[str], known: Standing
    ) -> list[str]:
        """`said` holds the user's messages in this conversation."""
        notes = []
        if plan.confidence < calibration.DOUBTFUL and percept.driving_question:
            notes.append(wording("regulation", "doubt", domain=SUBJECTS[plan.domain]))
        if self._settings.mirror:
            # However few its words, a request is for as much as the work takes.
            needs_room = percept.depth == "deep" or percept.kind == "request"
            manner = style.manner(said, known.wish, needs_room=needs_room)
            notes += [wording("regulation", name) for name in manner]
        return notes

    def _arousal(self, percept: Percept, is_awaited: bool) -> Arousal:
        if not self._settings.arousal:
            return "routine"
        if percept.depth == "deep":
            return "full"
        return "quick" if percept.kind == "pleasantry" and not is_awaited else "routine"
