"""The 28 layers by job, and the map that a census makes of them."""

from nca.runtime.layers import doing, knowing
from nca.runtime.layers.census import Census
from nca.runtime.layers.records import Job, Layer, LayerMap
from nca.runtime.layers.signs import Reader
from nca.runtime.settings import Settings

LAYERS: dict[Job, tuple[tuple[int, str, Reader], ...]] = {
    "perceive": (
        (1, "Intake", knowing.intake),
        (2, "Sensory buffer", knowing.sensory_buffer),
        (19, "Language", knowing.language),
    ),
    "hold": (
        (3, "Working memory", knowing.working_memory),
        (4, "Focus", knowing.focus),
        (6, "Consolidation buffer", knowing.staging),
    ),
    "remember": (
        (5, "Episodic memory", knowing.episodic),
        (13, "Reconsolidation", knowing.reconsolidation),
        (14, "Emotional gate", knowing.emotional_gate),
        (22, "Index", knowing.index),
        (28, "Temporal context", knowing.temporal_context),
    ),
    "understand": (
        (7, "Semantic memory", knowing.semantic),
        (9, "World model", knowing.world_model),
        (10, "Identity", knowing.identity),
        (11, "Knowledge graph", knowing.graph),
        (17, "Replay", knowing.replay),
        (21, "Default mode", knowing.default_mode),
    ),
    "act": (
        (8, "Procedural memory", doing.procedural),
        (12, "Habits", doing.habits),
        (15, "Action gate", doing.action_gate),
        (16, "Motor", doing.motor),
        (24, "Conflict", doing.conflict),
    ),
    "regulate": (
        (18, "Fast and slow", doing.fast_and_slow),
        (20, "Mirror", doing.mirroring),
        (23, "Drives", doing.homeostasis),
        (25, "Reward", doing.reward),
        (26, "Calibration", doing.confidence),
        (27, "Arousal", doing.arousal),
    ),
}


def chart(census: Census, settings: Settings, user: str) -> LayerMap:
    settings = _as_met_by(user, settings)
    layers = (
        Layer(
            number=number,
            name=name,
            job=job,
            state=sign.state_at(census.now),
            reading=sign.reading,
            last_active=sign.last,
        )
        for job, members in LAYERS.items()
        for number, name, read in members
        for sign in [read(census, settings)]
    )
    return LayerMap(layers=tuple(layers), drives=census.drives)


def _as_met_by(user: str, settings: Settings) -> Settings:
    """Less the tool servers that are for others."""
    servers = {
        name: server
        for name, server in settings.tools.servers.items()
        if server.users is None or user in server.users
    }
    tools = settings.tools.model_copy(update={"servers": servers})
    return settings.model_copy(update={"tools": tools})
