"""Turns a user's verdict on a reply into rewards for the choices behind it."""

import re

from nca.memory_store.workspace.outcomes import Facet
from nca.runtime.executive.regulation.planning import Plan
from nca.subminds.contract import Percept

_THANKS = re.compile(r"\b(?:thanks?|cheers|perfect|great)\b", re.IGNORECASE)


def implied_verdict(text: str, percept: Percept) -> bool | None:
    """A correction or a thank-you says whether the answer before it was good."""
    if percept.kind == "correction":
        return False
    return True if percept.kind == "pleasantry" and _THANKS.search(text) else None


def choices_behind(plan: Plan, percept: Percept | None) -> dict[Facet, str]:
    """How deeply to recall is a choice only where something was asked."""
    if percept and percept.driving_question:
        return {"model": plan.model, "recall": plan.recall}
    return {"model": plan.model}
