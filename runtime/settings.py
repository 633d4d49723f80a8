"""The runtime's settings. A section that belongs to one part of it is defined there."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    StringConstraints,
    model_validator,
)

from nca.memory_store.records import Record
from nca.memory_store.settings import MemorySettings
from nca.runtime.cluster.settings import ClusterSettings
from nca.runtime.executive.regulation.settings import DriveSettings, RegulationSettings
from nca.runtime.executive.tools.settings import BearerKey, TaskSettings, ToolSettings
from nca.runtime.gateway.settings import GatewaySettings
from nca.runtime.loop.settings import ContextSettings, FocusSettings

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def _url_with(*schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        parts = urlsplit(url.strip())
        if parts.scheme not in schemes or not (parts.hostname or parts.scheme == "unix"):
            raise ValueError(f"must be a URL that starts with {' or '.join(schemes)}://")
        _ = parts.port  # raises for a port that is not a number
        return url.strip()

    return AfterValidator(check)


def _absolute_if_file(name: str) -> str:
    """The actors do not share the command's working folder."""
    path = Path(name).expanduser()
    return str(path.absolute()) if path.suffix in (".gguf", ".json") and path.is_file() else name


# A variable holds a table as JSON.
_FromJson = BeforeValidator(lambda table: json.loads(table) if isinstance(table, str) else table)
HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")]


class VllmSettings(Record):
    # The server's share of its GPU. Unless given, it is worked out from the model and its window.
    memory_gib: float | None = Field(default=None, ge=0.1, le=10_000)
    # More flags for `vllm serve`. They come last, and so override NCA's.
    arguments: tuple[str, ...] = ()
    start_seconds: PositiveFloat = 900


class ModelSettings(Record):
    """With a `url`, that server's model `name`. Without, a model to run here.

    That is a hub name or folder for `vllm` on a GPU, or else a hub name or GGUF file for the CPU.
    """

    url: Annotated[str, _url_with("http", "https")] | None = None
    name: Annotated[str, AfterValidator(_absolute_if_file)] | None = None
    api_key: BearerKey | None = None
    window: int | None = Field(default=None, ge=1024)
    # A hub name or a tokenizer.json, for a server whose model's tokenizer is public.
    tokenizer: Annotated[str, AfterValidator(_absolute_if_file)] | None = None
    # The longest silence from the server, before its first token or between two.
    timeout_seconds: PositiveFloat = 60
    # The longest that a server may show life, or a model think, without a word of the answer.
    thinking_seconds: PositiveFloat = 300
    load_seconds: PositiveFloat = 600
    # After 429 or 5xx, while nothing of the reply has come.
    retries: NonNegativeInt = 3
    # Sent with every call. A field replaces NCA's own of that name, and gives way to a client's.
    extra_body: Annotated[dict[str, Any], _FromJson] = {}
    extra_headers: Annotated[dict[HeaderName, BearerKey], _FromJson] = {}
    threads: PositiveInt | None = None
    vllm: VllmSettings | None = None

    @property
    def is_embedded(self) -> bool:
        """Whether this is the small, slow model that llama.cpp runs on the CPU."""
        return self.url is None and self.vllm is None

    @property
    def label(self) -> str:
        """For people, and so without any password in the URL."""
        if self.url is None:
            return self.name or DEFAULT_MODEL
        return f"{self.name or 'the model'} at {urlsplit(self.url).netloc.rpartition('@')[2]}"

    @model_validator(mode="after")
    def _vllm_has_a_model_to_run(self) -> Self:
        if self.vllm and (self.url or not self.name):
            raise ValueError("`vllm` runs a model here, so it needs a `name` and no `url`")
        return self


class PerceptionSettings(Record):
    # How long a turn waits for the model pass. At 0 there is none.
    deadline_seconds: float = Field(default=0, ge=0)


class BackgroundSettings(Record):
    enabled: bool = True
    idle_only: bool = True
    idle_seconds: float = Field(default=3, ge=0)
    concurrency: PositiveInt = 1


class BusSettings(Record):
    cue_turns: PositiveInt = 3
    expire_seconds: PositiveInt = 6 * 3600
    stream_length: PositiveInt = 1000
    timeout_seconds: PositiveFloat = 0.25


class Settings(Record):
    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())] = Field(
        default_factory=lambda: user_data_path("nca"), validate_default=True
    )
    address: str | None = None
    redis_url: Annotated[str, _url_with("redis", "rediss", "unix")] | None = None
    api_key: SecretStr | None = None
    # False refuses to download and run a chat model here.
    embedded: bool = True
    # Users whose memory is held open at once.
    open_users: PositiveInt = 128
    reasoner: ModelSettings = ModelSettings()
    # The reasoner's model, unless given.
    light: ModelSettings | None = None
    context: ContextSettings = ContextSettings()
    focus: FocusSettings = FocusSettings()
    perception: PerceptionSettings = PerceptionSettings()
    background: BackgroundSettings = BackgroundSettings()
    tools: ToolSettings = ToolSettings()
    tasks: TaskSettings = TaskSettings()
    drives: DriveSettings = DriveSettings()
    regulation: RegulationSettings = RegulationSettings()
    cluster: ClusterSettings = ClusterSettings()
    bus: BusSettings = BusSettings()
    gateway: GatewaySettings = GatewaySettings()
    memory: MemorySettings = MemorySettings()

    @property
    def namespace(self) -> str:
        """One set of actors, and of Redis keys, for each data folder."""
        return "nca-" + hashlib.sha256(bytes(self.data_dir)).hexdigest()[:16]

    @property
    def is_spread(self) -> bool:
        """Whether a user's file may be elsewhere than in this node's `users` folder."""
        return bool(self.address) or self.cluster.shards > 1

    @property
    def has_light_model(self) -> bool:
        """Whether there is a second model, which a turn may be given to."""
        return self.light is not None and self.light.label != self.reasoner.label

    @property
    def gpu_models(self) -> dict[Literal["reasoner", "light"], ModelSettings]:
        """The models that get a vLLM server each. Two roles with one model share a server."""
        models: dict[Literal["reasoner", "light"], ModelSettings] = {}
        if self.reasoner.vllm:
            models["reasoner"] = self.reasoner
        if self.light and self.light.vllm and (self.has_light_model or not models):
            models["light"] = self.light
        return models

    @property
    def log_file(self) -> Path:
        return self.data_dir / "run" / "runtime.log"

    @model_validator(mode="after")
    def _data_dir_is_a_folder(self) -> Self:
        if self.data_dir.exists() and not self.data_dir.is_dir():
            raise ValueError(f"data_dir: {self.data_dir} is a file, not a folder")
        return self
