"""The signs of the layers that perceive, hold, remember and understand."""

from nca.runtime.executive.regulation.levels import HIGHEST
from nca.runtime.layers.census import Census
from nca.runtime.layers.signs import (
    NO_TURN,
    Sign,
    counted,
    newest,
    share,
    switched_off,
    turns_with,
)
from nca.runtime.settings import Settings


def intake(census: Census, _: Settings) -> Sign:
    (stored, last), waiting = census.messages, census.unencoded.number
    if any(drive.name == "disk" and drive.level == HIGHEST for drive in census.drives):
        return Sign("refusing messages: the disk is nearly full", last, "strained")
    if census.is_encoder_failing:
        return Sign(
            f"the encoder failed, with {counted(waiting, 'message')} left", last, "strained"
        )
    unencoded = f", {waiting:,} still to be encoded" if waiting else ""
    return Sign(f"{counted(stored, 'message')} stored{unencoded}", last)


def sensory_buffer(census: Census, _: Settings) -> Sign:
    if not census.turns:
        return NO_TURN
    percept = census.turns[0].percept
    feeling = "a neutral tone" if percept.emotion == "neutral" else percept.emotion
    names, dates = counted(len(percept.entities), "name"), counted(len(percept.times), "date")
    return Sign(f"last sensed {feeling}, {names} and {dates}", census.turns[0].at)


def language(census: Census, _: Settings) -> Sign:
    if not census.turns:
        return NO_TURN
    asking = [turn for turn in census.turns if turn.percept.driving_question]
    return Sign(f"a driving question in {share(asking, census)}", census.turns[0].at)


def working_memory(census: Census, settings: Settings) -> Sign:
    if not (census.turns and census.pad):
        return NO_TURN
    latest, pad = census.turns[0], census.pad
    used = latest.workings.window_used or 0
    held = f"{counted(len(pad.scratchpad), 'note')}, {counted(len(pad.summary), 'summary line')}"
    is_pruned = used >= settings.context.pruning.trim_at
    return Sign(f"{used:.0%} of the window, {held}", latest.at, "strained" if is_pruned else None)


def focus(census: Census, _: Settings) -> Sign:
    priorities = len(census.pad.focus) if census.pad else 0
    unfinished = sum(task.state == "unfinished" for task in census.tasks)
    last = newest(
        census.turns[0].at if priorities else None, census.steps.last if census.tasks else None
    )
    return Sign(
        f"{counted(priorities, 'priority', 'priorities')}, "
        f"{counted(unfinished, 'unfinished task')}",
        last,
        "idle" if census.tasks and not last else None,
    )


def staging(census: Census, _: Settings) -> Sign:
    to_stage, to_flush = census.to_stage, census.to_flush
    if not (to_stage.number or to_flush.number):
        return Sign("no tool results waiting", state="idle" if census.steps.number else None)
    return Sign(
        f"{counted(to_stage.number, 'tool result')} to stage, {to_flush.number:,} to flush",
        newest(to_stage.last, to_flush.last),
    )


def episodic(census: Census, _: Settings) -> Sign:
    unrated = f", {census.unrated.number:,} still to be read" if census.unrated.number else ""
    return Sign(counted(census.traces.number, "trace") + unrated, census.traces.last)


def reconsolidation(census: Census, _: Settings) -> Sign:
    retrievals, last = census.retrievals
    return Sign(counted(retrievals, "retrieval"), last)


def emotional_gate(census: Census, _: Settings) -> Sign:
    if not census.turns:
        return NO_TURN
    heavy = turns_with(census, lambda turn: turn.mode == "spotlight")
    reading = f"spotlight on {share(heavy, census)}"
    return Sign(reading, heavy[0].at) if heavy else Sign(reading, state="idle")


def index(census: Census, _: Settings) -> Sign:
    entries, last = census.indexed
    return Sign(f"{counted(entries, 'message')} indexed by word", last)


def temporal_context(census: Census, _: Settings) -> Sign:
    return Sign(counted(census.episodes.number, "episode"), census.episodes.last)


def semantic(census: Census, _: Settings) -> Sign:
    return Sign(f"{counted(census.claims.number, 'statement')} of fact", census.claims.last)


def world_model(census: Census, settings: Settings) -> Sign:
    size = "embedded" if settings.reasoner.is_embedded else "served"
    if not getattr(settings.context, size).memory:
        return switched_off(f"context.{size}.memory")
    if not (census.portrait_lines and census.turns):
        return Sign("no memory opens the latest conversation")
    lines = counted(census.portrait_lines, "line")
    return Sign(f"the latest conversation opens with {lines} of memory", census.turns[0].at)


def identity(census: Census, settings: Settings) -> Sign:
    reading = "a configured persona" if settings.context.persona else "the built-in persona"
    return Sign(reading, census.turns[0].at) if census.turns else Sign(reading, state="idle")


def graph(census: Census, _: Settings) -> Sign:
    mentions, last = census.mentions
    relations = counted(census.relations, "relation")
    return Sign(f"{counted(mentions, 'mention')} of names, {relations}", last)


def replay(census: Census, settings: Settings) -> Sign:
    if off := _sleepless(settings):
        return off
    if not census.messages.number:
        return Sign("nothing to sleep on")
    if census.sleep_failures:
        return Sign("the model failed in the latest sleep", census.slept, "strained")
    reading = f"a {census.sleep_due} sleep is due" if census.sleep_due else "no sleep is due"
    return Sign(reading, census.slept, None if census.slept else "idle")


def default_mode(census: Census, settings: Settings) -> Sign:
    if off := _sleepless(settings):
        return off
    if any(drive.name == "gpu" and drive.is_acting for drive in census.drives):
        return Sign("paused while a GPU is hot or full", census.slept, "strained")
    reading = f"{counted(census.themes, 'theme')}, {counted(census.story_lines, 'line')} of story"
    is_imported = (census.themes or census.story_lines) and not census.slept
    return Sign(reading, census.slept, "idle" if is_imported else None)


def _sleepless(settings: Settings) -> Sign | None:
    if not settings.background.enabled:
        return switched_off("background.enabled")
    return None if settings.memory.sleep.scheduled else switched_off("memory.sleep.scheduled")
