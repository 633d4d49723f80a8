"""The readings of the layers that act and regulate."""

from collections import Counter
from statistics import mean

from nca.runtime.executive.regulation import calibration, style
from nca.runtime.layers.readings import (
    NO_TURN,
    Reading,
    counted,
    newest,
    share,
    switched_off,
    turns_with,
)
from nca.runtime.layers.snapshot import Snapshot
from nca.runtime.settings import Settings


def procedural(snapshot: Snapshot, _: Settings) -> Reading:
    lessons, (attempts, last) = len(snapshot.advice.lessons), snapshot.attempts
    return Reading(f"{counted(lessons, 'lesson')} from {counted(attempts, 'attempt')}", last)


def habits(snapshot: Snapshot, _: Settings) -> Reading:
    procedures = len(snapshot.advice.procedures)
    return Reading(
        counted(procedures, "proven procedure"), snapshot.attempts.last if procedures else None
    )


def action_gate(snapshot: Snapshot, settings: Settings) -> Reading:
    acting = turns_with(snapshot, lambda turn: turn.calls)
    calls = [call for turn in acting for call in turn.details.calls]
    rules = snapshot.rules.number + len(settings.tools.rules)
    halted = sum(call.halted for call in calls)
    vetted = f"halted {halted} of {counted(len(calls), 'call')} in recent turns, " if calls else ""
    last = newest(acting[0].at if acting else None, snapshot.steps.last)
    reading = vetted + counted(rules, "standing rule")
    return Reading(reading, last, "idle" if rules and not last else None)


def motor(snapshot: Snapshot, settings: Settings) -> Reading:
    (steps, last), tools = snapshot.steps, settings.tools
    if not (tools.memory or tools.servers):
        return Reading("no tool is switched on", last, "off")
    reading = f"{counted(steps, 'tool call')} made"
    if snapshot.latest_step and snapshot.latest_step.state == "failed":
        return Reading(f"{reading}, and the latest failed", last, "strained")
    return Reading(reading, last, None if steps else "idle")


def conflict(snapshot: Snapshot, settings: Settings) -> Reading:
    patience = 60 * settings.tools.confirm_within_minutes
    waiting = [
        halt
        for halt in snapshot.halts
        if halt.confirmed_by is None
        and halt.allowed is None
        # A task's halt, which no message raised, waits for as long as it takes.
        and (not halt.raised_by or (snapshot.now - halt.at).total_seconds() <= patience)
    ]
    if waiting:
        calls = counted(sum(len(halt.calls) for halt in waiting), "call")
        highest = max(halt.conflict for halt in waiting)
        return Reading(f"{calls} to confirm, at {highest} of 10", waiting[-1].at, "strained")
    if not (acting := turns_with(snapshot, lambda turn: turn.calls)):
        return Reading("no call in recent turns", snapshot.steps.last)
    highest = max(call.conflict for turn in acting for call in turn.details.calls)
    return Reading(f"at most {highest} of 10 in recent turns", acting[0].at)


def fast_and_slow(snapshot: Snapshot, settings: Settings) -> Reading:
    if not snapshot.turns:
        return NO_TURN
    deep = [turn for turn in snapshot.turns if turn.percept.depth == "deep"]
    light = turns_with(snapshot, lambda turn: turn.plan and turn.plan.model == "light")
    models = f"{len(light)} on the light model" if settings.has_light_model else "one model"
    return Reading(f"{share(deep, snapshot)} deep, {models}", snapshot.turns[0].at)


def mirroring(snapshot: Snapshot, settings: Settings) -> Reading:
    if not settings.regulation.mirror:
        return switched_off("regulation.mirror")
    if not snapshot.turns:
        return NO_TURN
    latest = snapshot.turns[0]
    said = [turn.opening for turn in snapshot.turns if turn.conversation == latest.conversation]
    if manner := style.manner(said[::-1], snapshot.wish, needs_room=latest.percept.depth == "deep"):
        return Reading(f"asking for {', '.join(manner)} replies", latest.at)
    return Reading("length and tone are left as they are", state="idle")


def homeostasis(snapshot: Snapshot, _: Settings) -> Reading:
    if acting := [drive.name for drive in snapshot.drives if drive.is_acting]:
        return Reading(f"acting on {', '.join(acting)}", snapshot.now, "strained")
    highest = max(snapshot.drives, key=lambda drive: drive.level or 0)
    return Reading(f"no drive is acting, and the highest is {highest.name}", state="idle")


def reward(snapshot: Snapshot, settings: Settings) -> Reading:
    if not settings.regulation.routing:
        return switched_off("regulation.routing")
    if not (outcomes := snapshot.outcomes):
        return Reading("no outcomes yet")
    good = mean(outcome.reward for outcome in outcomes)
    return Reading(f"{counted(len(outcomes), 'outcome')}, {good:.0%} good", outcomes[-1].at)


def confidence(snapshot: Snapshot, settings: Settings) -> Reading:
    if not settings.regulation.calibration:
        return switched_off("regulation.calibration")
    known = [
        (calibration.confidence(expected), domain)
        for (facet, domain), expected in snapshot.expected.items()
        if facet == "model"
    ]
    if not known:
        return Reading("no feedback yet")
    lowest, domain = min(known)
    return Reading(
        f"confidence is lowest in {domain}, at {lowest:.0%}",
        newest(*(outcome.at for outcome in snapshot.outcomes if outcome.facet == "model")),
        "strained" if lowest < calibration.DOUBTFUL else None,
    )


def arousal(snapshot: Snapshot, settings: Settings) -> Reading:
    if not settings.regulation.arousal:
        return switched_off("regulation.arousal")
    levels = Counter(turn.details.plan.arousal for turn in snapshot.turns if turn.details.plan)
    if not levels:
        return NO_TURN
    spread = ", ".join(f"{number} {level}" for level, number in levels.most_common())
    return Reading(f"recent turns: {spread}", snapshot.turns[0].at)
