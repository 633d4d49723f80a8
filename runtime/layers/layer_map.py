"""The 28 layers by job, and the map of how they stand for one user."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from nca.memory_store.memory import Memory
from nca.memory_store.records import Record
from nca.runtime.executive.regulation.drives import Drive
from nca.runtime.layers import executive_layers, memory_layers
from nca.runtime.layers.readings import Read, State
from nca.runtime.layers.snapshot import take_snapshot
from nca.runtime.models.gpu.nvml import Gpu
from nca.runtime.settings import Settings

Job = Literal["perceive", "hold", "remember", "understand", "act", "regulate"]


class Layer(Record):
    """`reading` is for people, and quotes nothing that was said."""

    number: int
    name: str
    job: Job
    state: State
    reading: str
    last_active: datetime | None


class LayerMap(Record):
    layers: tuple[Layer, ...]
    drives: tuple[Drive, ...]


LAYERS: dict[Job, tuple[tuple[int, str, Read], ...]] = {
    "perceive": (
        (1, "Intake", memory_layers.intake),
        (2, "Sensory buffer", memory_layers.sensory_buffer),
        (19, "Language", memory_layers.language),
    ),
    "hold": (
        (3, "Working memory", memory_layers.working_memory),
        (4, "Focus", memory_layers.focus),
        (6, "Consolidation buffer", memory_layers.staging),
    ),
    "remember": (
        (5, "Episodic memory", memory_layers.episodic),
        (13, "Reconsolidation", memory_layers.reconsolidation),
        (14, "Emotional gate", memory_layers.emotional_gate),
        (22, "Index", memory_layers.index),
        (28, "Temporal context", memory_layers.temporal_context),
    ),
    "understand": (
        (7, "Semantic memory", memory_layers.semantic),
        (9, "World model", memory_layers.world_model),
        (10, "Identity", memory_layers.identity),
        (11, "Knowledge graph", memory_layers.graph),
        (17, "Replay", memory_layers.replay),
        (21, "Default mode", memory_layers.default_mode),
    ),
    "act": (
        (8, "Procedural memory", executive_layers.procedural),
        (12, "Habits", executive_layers.habits),
        (15, "Action gate", executive_layers.action_gate),
        (16, "Motor", executive_layers.motor),
        (24, "Conflict", executive_layers.conflict),
    ),
    "regulate": (
        (18, "Fast and slow", executive_layers.fast_and_slow),
        (20, "Mirror", executive_layers.mirroring),
        (23, "Drives", executive_layers.homeostasis),
        (25, "Reward", executive_layers.reward),
        (26, "Calibration", executive_layers.confidence),
        (27, "Arousal", executive_layers.arousal),
    ),
}


async def draw_map(
    memory: Memory,
    settings: Settings,
    user: str,
    gpus: Sequence[Gpu] | None,
    *,
    free_mb: float | None = None,
) -> LayerMap:
    """`gpus` is None if the reasoner is not answering."""
    snapshot = await take_snapshot(memory, settings, gpus or (), free_mb)
    settings = _for_user(user, settings)
    layers = (
        Layer(
            number=number,
            name=name,
            job=job,
            state=reading.state_at(snapshot.now),
            reading=reading.text,
            last_active=reading.last,
        )
        for job, members in LAYERS.items()
        for number, name, read in members
        for reading in [read(snapshot, settings)]
    )
    unknown = {"reading": "unknown, since the reasoner is not answering"}
    drives = (
        drive.model_copy(update=unknown) if drive.name == "gpu" and gpus is None else drive
        for drive in snapshot.drives
    )
    return LayerMap(layers=tuple(layers), drives=tuple(drives))


def _for_user(user: str, settings: Settings) -> Settings:
    """Less the tool servers that are for others."""
    servers = {
        name: server
        for name, server in settings.tools.servers.items()
        if server.users is None or user in server.users
    }
    tools = settings.tools.model_copy(update={"servers": servers})
    return settings.model_copy(update={"tools": tools})
