"""The messages that wait to be read: the next call, and what all of them would cost."""

import json
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from nca.configs import wording
from nca.memory_store.knowledge.calls import Call, ModelProfile
from nca.memory_store.knowledge.reading import extraction, selection
from nca.memory_store.knowledge.reading.batches import (
    Size,
    batches,
    calls_for,
    characters_in,
    excerpts,
)
from nca.memory_store.knowledge.stretches import Unread
from nca.memory_store.records import Record

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

# Enough to fill a call even where many conversations ran side by side.
LOOKED_AT = 400
# A conversation that goes on is read when so much of it is unread.
LONG_STRETCH = 24
# For an estimate, in English.
CHARACTERS_PER_TOKEN = 4
WRITTEN_PER_MESSAGE = 70


class Estimate(Record):
    """What is unread, and about what reading it would take."""

    messages: int
    calls: int
    prompt_tokens: int
    completion_tokens: int


def estimate(parts: "Parts", profile: ModelProfile) -> Estimate:
    size, owed = _size(profile), parts.stretches.owed(newest_first=False)
    planned = list(batches(owed, size))
    calls = sum(calls_for(batch, size) for batch in planned)
    shown = sum(characters_in(batch, size) for batch in planned)
    fixed = len(wording("selection" if profile.selects else "reading", "system"))
    # What is known grows as the reading goes on, up to its limit.
    known = 0 if profile.selects else min(extraction.KNOWN_CHARACTERS, shown // 8)
    written = 2 if profile.selects else WRITTEN_PER_MESSAGE
    return Estimate(
        messages=len(owed),
        calls=calls,
        prompt_tokens=(shown + calls * (fixed + known)) // CHARACTERS_PER_TOKEN,
        completion_tokens=written * len(owed),
    )


def next_reading(parts: "Parts", profile: ModelProfile, owed: Sequence[Unread]) -> Call | None:
    """For the first of `owed`. None if they needed no call, and so have been settled."""
    size = _size(profile)
    batch = next(batches(owed, size))
    division = parts.within(json.loads(batch[0].division))
    shown = excerpts(division, batch, size.after(batch[0].failures))
    if not profile.selects:
        return extraction.ReadingCall(division, shown, profile)
    if (call := selection.SelectionCall(parts, shown)).offered:
        return call
    call.record(parts, selection.Selection(labels=[]))
    return None


def ready(parts: "Parts", quiet_since: datetime) -> list[Unread]:
    """Newest first, those of conversations that have gone quiet or grown long."""
    owed = parts.stretches.owed(newest_first=True, limit=LOOKED_AT, retry_now=False)
    lengths = Counter(one.conversation for one in owed)
    active = {one.conversation for one in owed if one.recorded_at > quiet_since.timestamp()}
    return [
        one
        for one in owed
        if one.conversation not in active or lengths[one.conversation] >= LONG_STRETCH
    ]


def _size(profile: ModelProfile) -> Size:
    return selection.SIZE if profile.selects else extraction.size_for(profile)
