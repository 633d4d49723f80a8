"""Before a turn speaks: how much effort it gets, from which model, and how sure it is."""

from random import Random
from typing import Literal

from nca.configs import wording
from nca.memory_store.agent.records import OpenedTurn
from nca.memory_store.records import Record
from nca.runtime.executive.regulation import calibration, routing, style
from nca.runtime.executive.regulation.domains import SUBJECTS, Domain, domain_of
from nca.runtime.executive.regulation.drives import is_budget_low
from nca.runtime.models.chat import ModelRole
from nca.runtime.settings import DriveSettings, RegulationSettings
from nca.subminds.contract import Percept

Arousal = Literal["quick", "routine", "full"]
Strategy = Literal["usual", "deeper"]

_STRATEGIES: tuple[Strategy, ...] = ("usual", "deeper")


class Plan(Record):
    domain: Domain = "chat"
    arousal: Arousal = "routine"
    model: ModelRole = "reasoner"
    recall: Strategy = "usual"
    confidence: float = calibration.UNTESTED.reward

    @property
    def uses_tools(self) -> bool:
        return self.arousal != "quick"


class Regulator:
    def __init__(self, settings: RegulationSettings, drives: DriveSettings) -> None:
        self._settings = settings
        self._drives = drives

    def plan(self, opened: OpenedTurn, percept: Percept, *, may_be_light: bool) -> Plan:
        message, known = opened.message, opened.regulation
        # Where the agent has just asked something, even "ok" means more.
        is_awaited = bool(opened.resumption) or opened.previous_text.rstrip().endswith("?")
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

    def notes(self, opened: OpenedTurn, percept: Percept, plan: Plan) -> list[str]:
        notes = []
        if plan.confidence < calibration.DOUBTFUL and percept.driving_question:
            notes.append(wording("regulation", "doubt", domain=SUBJECTS[plan.domain]))
        if self._settings.mirror:
            # However few its words, a request is for as much as the work takes.
            needs_room = percept.depth == "deep" or percept.kind == "request"
            said = [one.text for one in (*opened.history, opened.message) if one.role == "user"]
            manner = style.manner(said, opened.regulation.wish, needs_room=needs_room)
            notes += [wording("regulation", name) for name in manner]
        return notes

    def _arousal(self, percept: Percept, is_awaited: bool) -> Arousal:
        if not self._settings.arousal:
            return "routine"
        if percept.depth == "deep":
            return "full"
        return "quick" if percept.kind == "pleasantry" and not is_awaited else "routine"
