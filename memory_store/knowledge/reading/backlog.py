"""The messages that wait to be read: the next call, and what all of them would cost."""

import json
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from nca.configs import wording
from nca.memory_store.knowledge.calls import Call, ModelProfile
from nca.memory_store.knowledge.layer import Knowledge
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


def estimate(knowledge: Knowledge, profile: ModelProfile) -> Estimate:
    size, waiting = _size(profile), knowledge.stretches.waiting(newest_first=False)
    planned = list(batches(waiting, size))
    calls = sum(calls_for(batch, size) for batch in planned)
    shown = sum(characters_in(batch, size) for batch in planned)
    fixed = len(wording("selection" if profile.selects else "reading", "system"))
    # What is known grows as the reading goes on, up to its limit.
    known = 0 if profile.selects else min(extraction.KNOWN_CHARACTERS, shown // 8)
    written = 2 if profile.selects else WRITTEN_PER_MESSAGE
    return Estimate(
        messages=len(waiting),
        calls=calls,
        prompt_tokens=(shown + calls * (fixed + known)) // CHARACTERS_PER_TOKEN,
        completion_tokens=written * len(waiting),
    )


def next_reading(
    knowledge: Knowledge, profile: ModelProfile, waiting: Sequence[Unread]
) -> Call | None:
    """For the first of `waiting`. None if they needed no call, and so have been settled."""
    size = _size(profile)
    batch = next(batches(waiting, size))
    division = knowledge.within(json.loads(batch[0].division))
    shown = excerpts(division, batch, size.after(batch[0].failures))
    if not profile.selects:
        return extraction.ReadingCall(division, shown, profile)
    if (call := selection.SelectionCall(knowledge, shown)).offered:
        return call
    call.record(knowledge, selection.Selection(labels=[]))
    return None


def ready(knowledge: Knowledge, quiet_since: datetime) -> list[Unread]:
    """Newest first, those of conversations that have gone quiet or grown long."""
    waiting = knowledge.stretches.waiting(newest_first=True, limit=LOOKED_AT, retry_now=False)
    lengths = Counter(one.conversation for one in waiting)
    active = {one.conversation for one in waiting if one.recorded_at > quiet_since.timestamp()}
    return [
        one
        for one in waiting
        if one.conversation not in active or lengths[one.conversation] >= LONG_STRETCH
    ]


def _size(profile: ModelProfile) -> Size:
    return selection.SIZE if profile.selects else extraction.size_for(profile)
