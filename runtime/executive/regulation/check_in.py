"""The contact drive's effect: something to say to a user who has been away. It needs no model."""

from datetime import datetime

from nca.configs import wording
from nca.memory_store.clock import HOUR
from nca.memory_store.memory import Memory
from nca.memory_store.records import Record
from nca.runtime.settings import DriveSettings


class CheckIn(Record):
    """`memories` holds the id of the one that it quotes. It stands until the user next speaks."""

    text: str
    since: datetime
    memories: tuple[str, ...]


async def check_in(memory: Memory, settings: DriveSettings) -> CheckIn | None:
    if (absence := await memory.activity.absence(settings.check_in_hours * HOUR)) is None:
        return None
    text = wording("regulation", f"check_in_{absence.subject}", quote=absence.quote)
    return CheckIn(text=text, since=absence.since, memories=absence.sources)
