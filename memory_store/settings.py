"""The numbers that shape a memory, with their defaults."""

from datetime import tzinfo
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator

from nca.memory_store.clock import MachineZone
from nca.memory_store.knowledge.graph.settings import UnderstandingSettings
from nca.memory_store.knowledge.reading.settings import ReadingSettings
from nca.memory_store.knowledge.sleep.settings import PortraitSettings, SleepSettings
from nca.memory_store.records import Record
from nca.memory_store.search.salience import Ntas, Tiers
from nca.memory_store.search.settings import SearchSettings
from nca.memory_store.workspace.settings import DiskSettings, RecyclingSettings


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is not an IANA time zone such as Europe/Paris") from None
    return name


class MemorySettings(Record):
    # None is the machine's.
    timezone: Annotated[str, AfterValidator(_known_zone)] | None = None
    encoder: str = "english"
    ntas: Ntas = Ntas()
    tiers: Tiers = Tiers()
    search: SearchSettings = SearchSettings()
    understanding: UnderstandingSettings = UnderstandingSettings()
    reading: ReadingSettings = ReadingSettings()
    sleep: SleepSettings = SleepSettings()
    portrait: PortraitSettings = PortraitSettings()
    recycling: RecyclingSettings = RecyclingSettings()
    disk: DiskSettings = DiskSettings()

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.timezone) if self.timezone else MachineZone()
