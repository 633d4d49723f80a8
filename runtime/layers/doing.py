"""The signs of the layers that act and regulate."""

from collections import Counter
from statistics import mean

from nca.runtime.executive.regulation import calibration, style
from nca.runtime.layers.census import Census
from nca.runtime.layers.signs import NO_TURN, Sign, counted, newest, share, switched_off, turns_with
from nca.runtime.settings import Settings


def procedural(census: Census, _: Settings) -> Sign:
    lessons, (attempts, last) = len(census.know_how.lessons), census.attempts
    return Sign(f"{counted(lessons, 'lesson')} from {counted(attempts, 'attempt')}", last)


def habits(census: Census, _: Settings) -> Sign:
    procedures = len(census.know_how.procedures)
    return Sign(
        counted(procedures, "proven procedure"), census.attempts.last if procedures else None
    )


def action_gate(census: Census, settings: Settings) -> Sign:
    acting = turns_with(census, lambda turn: turn.calls)
    calls = [call for turn in acting for call in turn.workings.calls]
    rules = census.rules.number + len(settings.tools.rules)
    halted = sum(call.halted for call in calls)
    vetted = f"halted {halted} of {counted(len(calls), 'call')} in recent turns, " if calls else ""
    last = newest(acting[0].at if acting else None, census.steps.last)
    reading = vetted + counted(rules, "standing rule")
    return Sign(reading, last, "idle" if rules and not last else None)


def motor(census: Census, settings: Settings) -> Sign:
    (steps, last), tools = census.steps, settings.tools
    if not (tools.memory or tools.servers):
        return Sign("no tool is switched on", last, "off")
    reading = f"{counted(steps, 'tool call')} made"
    if census.latest_step and census.latest_step.state == "failed":
        return Sign(f"{reading}, and the latest failed", last, "strained")
    return Sign(reading, last, None if steps else "idle")


def conflict(census: Census, settings: Settings) -> Sign:
    patience = 60 * settings.tools.confirm_within_minutes
    waiting = [
        halt
        for halt in census.halts
        if halt.confirmed_by is None
        and halt.allowed is None
        # A task's halt, which no message raised, waits for as long as it takes.
        and (not halt.raised_by or (census.now - halt.at).total_seconds() <= patience)
    ]
    if waiting:
        calls = counted(sum(len(halt.calls) for halt in waiting), "call")
        highest = max(halt.conflict for halt in waiting)
        return Sign(f"{calls} to confirm, at {highest} of 10", waiting[-1].at, "strained")
    if not (acting := turns_with(census, lambda turn: turn.calls)):
        return Sign("no call in recent turns", census.steps.last)
    highest = max(call.conflict for turn in acting for call in turn.workings.calls)
    return Sign(f"at most {highest} of 10 in recent turns", acting[0].at)


def fast_and_slow(census: Census, settings: Settings) -> Sign:
    if not census.turns:
        return NO_TURN
    deep = [turn for turn in census.turns if turn.percept.depth == "deep"]
    light = turns_with(census, lambda turn: turn.plan and turn.plan.model == "light")
    models = f"{len(light)} on the light model" if settings.has_light_model else "one model"
    return Sign(f"{share(deep, census)} deep, {models}", census.turns[0].at)


def mirroring(census: Census, settings: Settings) -> Sign:
    if not settings.regulation.mirror:
        return switched_off("regulation.mirror")
    if not census.turns:
        return NO_TURN
    latest = census.turns[0]
    said = [turn.opening for turn in census.turns if turn.conversation == latest.conversation]
    if manner := style.manner(said[::-1], census.wish, needs_room=latest.percept.depth == "deep"):
        return Sign(f"asking for {', '.join(manner)} replies", latest.at)
    return Sign("length and tone are left as they are", state="idle")


def homeostasis(census: Census, _: Settings) -> Sign:
    if acting := [drive.name for drive in census.drives if drive.is_acting]:
        return Sign(f"acting on {', '.join(acting)}", census.now, "strained")
    highest = max(census.drives, key=lambda drive: drive.level or 0)
    return Sign(f"no drive is acting, and the highest is {highest.name}", state="idle")


def reward(census: Census, settings: Settings) -> Sign:
    if not settings.regulation.routing:
        return switched_off("regulation.routing")
    if not (verdicts := census.verdicts):
        return Sign("no outcomes yet")
    good = mean(verdict.reward for verdict in verdicts)
    return Sign(f"{counted(len(verdicts), 'outcome')}, {good:.0%} good", verdicts[-1].at)


def confidence(census: Census, settings: Settings) -> Sign:
    if not settings.regulation.calibration:
        return switched_off("regulation.calibration")
    known = [
        (calibration.confidence(expected), domain)
        for (facet, domain), expected in census.expected.items()
        if facet == "model"
    ]
    if not known:
        return Sign("no feedback yet")
    lowest, domain = min(known)
    return Sign(
        f"confidence is lowest in {domain}, at {lowest:.0%}",
        newest(*(verdict.at for verdict in census.verdicts if verdict.facet == "model")),
        "strained" if lowest < calibration.DOUBTFUL else None,
    )


def arousal(census: Census, settings: Settings) -> Sign:
    if not settings.regulation.arousal:
        return switched_off("regulation.arousal")
    levels = Counter(turn.workings.plan.arousal for turn in census.turns if turn.workings.plan)
    if not levels:
        return NO_TURN
    spread = ", ".join(f"{number} {level}" for level, number in levels.most_common())
    return Sign(f"recent turns: {spread}", census.turns[0].at)
