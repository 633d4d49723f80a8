"""A user's map, through a running service or straight from their file."""

import asyncio
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import structlog

from nca.memory_store.clock import system_clock
from nca.memory_store.errors import NcaError
from nca.memory_store.storage.paths import user_key
from nca.runtime.layers.census import take_census
from nca.runtime.layers.chart import chart
from nca.runtime.layers.records import LayerMap
from nca.runtime.models.gpu import nvml
from nca.runtime.settings import Settings

if TYPE_CHECKING:
    from nca.runtime.service import Service

GPU_SECONDS = 3

logger = structlog.get_logger()


async def survey(service: "Service", user: str) -> LayerMap:
    """A reasoner that is down costs the map its GPUs and nothing else."""
    settings, gpus = service.settings, None
    try:
        gpus = await asyncio.wait_for(service.reasoner.gpus(), GPU_SECONDS)
    except (NcaError, TimeoutError) as error:
        logger.warning("gpus_unknown", error=type(error).__name__)
    census = await service.memory(user).run(
        take_census, gpus or (), settings.drives, settings.context.pruning.trim_at
    )
    drawn = chart(census, settings, user)
    if gpus is not None:
        return drawn
    unknown = {"reading": "unknown, since the reasoner is not answering"}
    drives = (one.model_copy(update=unknown) if one.name == "gpu" else one for one in drawn.drives)
    return LayerMap(layers=drawn.layers, drives=tuple(drives))


def survey_at_rest(settings: Settings, user: str) -> LayerMap:
    """With this machine's GPUs. A stranger gets the map of an empty memory, and no file."""
    from nca.memory_store.parts import Parts
    from nca.memory_store.search.encoder import load_encoder
    from nca.memory_store.storage.shards.local import local_file

    data_dir, memory = settings.data_dir, settings.memory
    with TemporaryDirectory() as scratch:
        with local_file(data_dir, user_key(user), create=False, spread=settings.is_spread) as found:
            path = found or Path(scratch) / "empty.db"
            parts = Parts(path, memory, load_encoder(memory.encoder), system_clock)
        if not found:
            # The disk drive must measure the disk that the file would be on.
            folder = next(place for place in (data_dir, *data_dir.parents) if place.is_dir())
            parts.db.path = folder / path.name
        with closing(parts.db):
            trim_at = settings.context.pruning.trim_at
            return chart(take_census(parts, nvml.gpus(), settings.drives, trim_at), settings, user)
