"""The readings of the layers that perceive, hold, remember and understand."""

from nca.runtime.executive.regulation.drives import HIGHEST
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


def intake(snapshot: Snapshot, _: Settings) -> Reading:
    (stored, last), waiting = snapshot.messages, snapshot.unencoded.number
    if any(drive.name == "disk" and drive.level == HIGHEST for drive in snapshot.drives):
        return Reading("refusing messages: the disk is nearly full", last, "strained")
    if snapshot.is_encoder_failing:
        return Reading(
            f"the encoder failed, with {counted(waiting, 'message')} left", last, "strained"
        )
    unencoded = f", {waiting:,} still to be encoded" if waiting else ""
    return Reading(f"{counted(stored, 'message')} stored{unencoded}", last)


def sensory_buffer(snapshot: Snapshot, _: Settings) -> Reading:
    if not snapshot.turns:
        return NO_TURN
    percept = snapshot.turns[0].percept
    feeling = "a neutral tone" if percept.emotion == "neutral" else percept.emotion
    names, dates = counted(len(percept.entities), "name"), counted(len(percept.times), "date")
    return Reading(f"last sensed {feeling}, {names} and {dates}", snapshot.turns[0].at)


def language(snapshot: Snapshot, _: Settings) -> Reading:
    if not snapshot.turns:
        return NO_TURN
    asking = [turn for turn in snapshot.turns if turn.percept.driving_question]
    return Reading(f"a driving question in {share(asking, snapshot)}", snapshot.turns[0].at)


def working_memory(snapshot: Snapshot, settings: Settings) -> Reading:
    if not (snapshot.turns and snapshot.scratchpad):
        return NO_TURN
    latest, pad = snapshot.turns[0], snapshot.scratchpad
    used = latest.details.window_used or 0
    held = f"{counted(len(pad.scratchpad), 'note')}, {counted(len(pad.summary), 'summary line')}"
    is_pruned = used >= settings.context.pruning.trim_at
    return Reading(
        f"{used:.0%} of the window, {held}", latest.at, "strained" if is_pruned else None
    )


def focus(snapshot: Snapshot, _: Settings) -> Reading:
    priorities = len(snapshot.scratchpad.focus) if snapshot.scratchpad else 0
    unfinished = sum(task.state == "unfinished" for task in snapshot.tasks)
    last = newest(
        snapshot.turns[0].at if priorities else None,
        snapshot.steps.last if snapshot.tasks else None,
    )
    return Reading(
        f"{counted(priorities, 'priority', 'priorities')}, "
        f"{counted(unfinished, 'unfinished task')}",
        last,
        "idle" if snapshot.tasks and not last else None,
    )


def staging(snapshot: Snapshot, _: Settings) -> Reading:
    to_stage, to_flush = snapshot.to_stage, snapshot.to_flush
    if not (to_stage.number or to_flush.number):
        return Reading("no tool results waiting", state="idle" if snapshot.steps.number else None)
    return Reading(
        f"{counted(to_stage.number, 'tool result')} to stage, {to_flush.number:,} to flush",
        newest(to_stage.last, to_flush.last),
    )


def episodic(snapshot: Snapshot, _: Settings) -> Reading:
    unrated = f", {snapshot.unrated.number:,} still to be read" if snapshot.unrated.number else ""
    return Reading(counted(snapshot.traces.number, "trace") + unrated, snapshot.traces.last)


def reconsolidation(snapshot: Snapshot, _: Settings) -> Reading:
    retrievals, last = snapshot.retrievals
    return Reading(counted(retrievals, "retrieval"), last)


def emotional_gate(snapshot: Snapshot, _: Settings) -> Reading:
    if not snapshot.turns:
        return NO_TURN
    heavy = turns_with(snapshot, lambda turn: turn.mode == "spotlight")
    reading = f"spotlight on {share(heavy, snapshot)}"
    return Reading(reading, heavy[0].at) if heavy else Reading(reading, state="idle")


def index(snapshot: Snapshot, _: Settings) -> Reading:
    entries, last = snapshot.indexed
    return Reading(f"{counted(entries, 'message')} indexed by word", last)


def temporal_context(snapshot: Snapshot, _: Settings) -> Reading:
    return Reading(counted(snapshot.episodes.number, "episode"), snapshot.episodes.last)


def semantic(snapshot: Snapshot, _: Settings) -> Reading:
    return Reading(f"{counted(snapshot.claims.number, 'statement')} of fact", snapshot.claims.last)


def world_model(snapshot: Snapshot, settings: Settings) -> Reading:
    size = "embedded" if settings.reasoner.is_embedded else "served"
    if not getattr(settings.context, size).memory:
        return switched_off(f"context.{size}.memory")
    if not (snapshot.portrait_lines and snapshot.turns):
        return Reading("no memory opens the latest conversation")
    lines = counted(snapshot.portrait_lines, "line")
    return Reading(f"the latest conversation opens with {lines} of memory", snapshot.turns[0].at)


def identity(snapshot: Snapshot, settings: Settings) -> Reading:
    reading = "a configured persona" if settings.context.persona else "the built-in persona"
    return (
        Reading(reading, snapshot.turns[0].at) if snapshot.turns else Reading(reading, state="idle")
    )


def graph(snapshot: Snapshot, _: Settings) -> Reading:
    mentions, last = snapshot.mentions
    relations = counted(snapshot.relations, "relation")
    return Reading(f"{counted(mentions, 'mention')} of names, {relations}", last)


def replay(snapshot: Snapshot, settings: Settings) -> Reading:
    if off := _sleepless(settings):
        return off
    if not snapshot.messages.number:
        return Reading("nothing to sleep on")
    if snapshot.sleep_failures:
        return Reading("the model failed in the latest sleep", snapshot.slept, "strained")
    reading = f"a {snapshot.sleep_due} sleep is due" if snapshot.sleep_due else "no sleep is due"
    return Reading(reading, snapshot.slept, None if snapshot.slept else "idle")


def default_mode(snapshot: Snapshot, settings: Settings) -> Reading:
    if off := _sleepless(settings):
        return off
    if any(drive.name == "gpu" and drive.is_acting for drive in snapshot.drives):
        return Reading("paused while a GPU is hot or full", snapshot.slept, "strained")
    reading = (
        f"{counted(snapshot.themes, 'theme')}, {counted(snapshot.story_lines, 'line')} of story"
    )
    is_imported = (snapshot.themes or snapshot.story_lines) and not snapshot.slept
    return Reading(reading, snapshot.slept, "idle" if is_imported else None)


def _sleepless(settings: Settings) -> Reading | None:
    if not settings.background.enabled:
        return switched_off("background.enabled")
    return None if settings.memory.sleep.scheduled else switched_off("memory.sleep.scheduled")
