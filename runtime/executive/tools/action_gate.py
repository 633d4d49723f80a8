"""Scores a tool call's conflict from 0 to 10. It is a guard against mistakes, and not a sandbox."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nca.memory_store.agent.records import Precautions
from nca.memory_store.knowledge.directives import forbidden_deed
from nca.memory_store.text.excerpts import quoted
from nca.memory_store.text.words import content_words
from nca.memory_store.workspace.items import Call, FailedCall
from nca.runtime.executive.tools import hazards
from nca.runtime.executive.tools.calls import arguments_of, is_same
from nca.runtime.executive.tools.records import CallReport, Hints

HIGHEST = 10
GRAVE = 7
READ_CHARACTERS = 2000

# A rule with one of these verbs is about whatever it names, however that is reached.
_ANY_USE = frozenset(content_words("use access call invoke contact"))
_ANY_CHANGE = frozenset(content_words("touch change alter mess"))
_ABOUT_EVERYTHING = re.compile(r"\b(?:any(?:thing|one|body)|tools?)\b|^\w+$", re.IGNORECASE)
_VERBS = re.compile(r"\w+(?:, \w+)*,? (?:or|and) \w+")
_NO_OBJECT = frozenset(content_words("anything anyone anybody everything ever thing stuff tool"))


class Concern(NamedTuple):
    points: int
    reason: str = ""
    destructive: bool = False


def assess(
    call: Call, hints: Hints, known: Precautions, *, ours: bool, halt_at: int, repeats: bool = False
) -> CallReport:
    """`ours` if NCA would run it, and `repeats` if it may have run before an interruption."""
    nature = _nature(call.tool, hints, ours)
    only_reads = not nature.points
    arguments = arguments_of(call) or call.arguments
    harms = hazards.harms(arguments, reads=only_reads)
    concerns = [
        nature,
        *_of_arguments(arguments, harms, only_reads),
        *_of_rules(call.tool, arguments, known.rules, bool(harms), only_reads),
        *_of_lessons(call, known.failed_calls, only_reads),
    ]
    if repeats:
        concerns.append(Concern(GRAVE, "it may already have run before an interruption", True))
    conflict = min(HIGHEST, sum(concern.points for concern in concerns))
    return CallReport(
        **dict(call),
        conflict=conflict,
        reasons=tuple(concern.reason for concern in concerns if concern.reason),
        halted=conflict >= halt_at and any(concern.destructive for concern in concerns),
    )


def _nature(name: str, hints: Hints, ours: bool) -> Concern:
    if hints.read_only:
        return Concern(0)
    if hints.destructive is not None:
        return Concern(GRAVE, "the tool is destructive", True) if hints.destructive else Concern(3)
    if ours:
        return Concern(GRAVE, "the tool does not say that it is safe", True)
    # A client's tools seldom declare anything, and most of them are harmless.
    words = hazards.words_of(name)
    if hazards.DESTROYS.intersection(words):
        return Concern(GRAVE, "its name says that it destroys something", True)
    if hazards.only_reads(name):
        return Concern(0)
    if (hazards.OVERWRITES | hazards.SPENDS).intersection(words):
        return Concern(4, destructive=True)
    return Concern(3 if (hazards.SENDS | hazards.RUNS).intersection(words) else 1)


def _of_arguments(arguments: object, harms: list[str], only_reads: bool) -> Iterator[Concern]:
    if harms:
        yield Concern(GRAVE, f"it {' and '.join(harms)}", True)
    if not only_reads and hazards.is_sweeping(arguments):
        yield Concern(2, "it is forced, or reaches widely")


def _of_rules(
    tool: str, arguments: object, rules: Sequence[str], is_harmful: bool, only_reads: bool
) -> Iterator[Concern]:
    if not rules:
        return
    values = " ".join(str(value)[:READ_CHARACTERS] for _, value in hazards.leaves(arguments))
    deeds = set(hazards.words_of(tool))
    if is_harmful:
        deeds |= hazards.DESTROYS
    words = deeds | set(hazards.words_of(values))
    # What a shell is asked to do stands in its arguments.
    deeds = set(hazards.READS) if only_reads else words if deeds & hazards.RUNS else deeds
    for rule in rules:
        forbidden = _each_verb(forbidden_deed(rule) or rule)
        if any(_forbids(deed, deeds, words, only_reads) for deed in forbidden):
            yield Concern(GRAVE, f"you said {quoted(rule, 200)}", True)
            return


def _each_verb(deed: str) -> list[str]:
    """To "delete or move my photos" is to "delete my photos", and to "move my photos"."""
    if not (listed := _VERBS.match(deed)) or listed.end() == len(deed):
        return [deed]
    verbs = [word for word in re.findall(r"\w+", listed[0]) if word not in ("or", "and")]
    return [verb + deed[listed.end() :] for verb in verbs]


def _forbids(deed: str, deeds: set[str], words: set[str], only_reads: bool) -> bool:
    verb, *objects = hazards.words_of(deed) or [""]
    named = set(objects) - _NO_OBJECT
    # "Don't touch it" was about something in its own conversation.
    if not named and not _ABOUT_EVERYTHING.search(deed):
        return False
    if verb in _ANY_USE or verb in _ANY_CHANGE:
        does_it = verb in _ANY_USE or not only_reads
    elif family := next((family for family in hazards.FAMILIES if verb in family), None):
        does_it = not deeds.isdisjoint(family)
    else:
        does_it = verb in words or bool(named and named <= words and not only_reads)
    return does_it and (not named or not words.isdisjoint(named))


def _of_lessons(
    call: Call, failed_calls: Sequence[FailedCall], only_reads: bool
) -> Iterator[Concern]:
    own = [failed for failed in failed_calls if failed.call.tool == call.tool]
    same = {failed.state for failed in own if is_same(failed.call, call)}
    if "refused" in same:
        yield Concern(GRAVE, "you refused this very call before", True)
    elif same:
        yield Concern(3, "this very call failed before")
    elif not only_reads and any(failed.state == "refused" for failed in own):
        yield Concern(2, "you refused a call to this tool before")
