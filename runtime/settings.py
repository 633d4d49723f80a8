"""Every setting of the runtime, with its default. The reference is generated from these classes."""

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
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    StringConstraints,
    model_validator,
)

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.records import Record
from nca.memory_store.settings import Fraction, MemorySettings, Share, setting

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
MEBIBYTE = 1024 * 1024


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


def _sendable(key: SecretStr) -> SecretStr:
    if not ((text := key.get_secret_value().strip()).isascii() and text.isprintable()):
        raise ValueError("a key can hold only printable ASCII characters")
    return SecretStr(text)


def _listed(value: object) -> object:
    """An environment variable gives a list as words between commas."""
    return value.replace(",", " ").split() if isinstance(value, str) else value


# An environment variable gives a table as JSON.
_FromJson = BeforeValidator(lambda table: json.loads(table) if isinstance(table, str) else table)
AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
BearerKey = Annotated[SecretStr, AfterValidator(_sendable)]
HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")]
NameOrFile = Annotated[str, AfterValidator(_absolute_if_file)]
Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Replicas = Annotated[int, Field(ge=1, le=256)]
ServerName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,24}$")]


class VllmSettings(Record):
    """Run the model on a GPU, in a vLLM server that NCA starts."""

    memory_gib: float | None = setting(
        None, "Its share of the GPU. Unset, it follows from the model.", ge=0.1, le=10_000
    )
    arguments: tuple[str, ...] = setting((), "More flags for `vllm serve`. They override NCA's.")
    start_seconds: PositiveFloat = setting(900, "How long the server may take to start.")


class ModelSettings(Record):
    """A chat model: on the server at `url`, on a GPU with `vllm`, or else embedded on the CPU."""

    url: Annotated[str, _url_with("http", "https")] | None = setting(
        None, "An OpenAI-compatible server."
    )
    name: NameOrFile | None = setting(
        None, "The server's name for it (unset, its first), or a hub name, folder or GGUF file."
    )
    api_key: BearerKey | None = setting(None, "The server's key.")
    window: int | None = setting(None, "Its context in tokens. Unset, NCA finds out.", ge=1024)
    tokenizer: NameOrFile | None = setting(
        None, "A hub name or a `tokenizer.json`, to count a server's tokens exactly."
    )
    timeout_seconds: PositiveFloat = setting(60, "The longest silence from the server.")
    thinking_seconds: PositiveFloat = setting(300, "The longest it may think before it answers.")
    load_seconds: PositiveFloat = setting(600, "How long a server may take to load the model.")
    retries: NonNegativeInt = setting(3, "After 429 or 5xx, while none of the reply has come.")
    extra_body: Annotated[dict[str, Any], _FromJson] = setting(
        {}, "Fields for every request. They replace NCA's, and give way to a client's."
    )
    extra_headers: Annotated[dict[HeaderName, BearerKey], _FromJson] = setting(
        {}, "Headers for every request."
    )
    threads: PositiveInt | None = setting(None, "The cores that an embedded model takes.")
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


class Budget(Record):
    """Tokens for each part of the prompt. Each is also held to a share of the window."""

    memory: NonNegativeInt = Field(description="What is remembered.")
    history: NonNegativeInt = Field(description="The conversation so far.")
    cues: NonNegativeInt = Field(description="The subminds' cues.")
    summary: NonNegativeInt = Field(description="The summary of what has left the history.")
    reply: PositiveInt = Field(description="The reply.")


class PruningSettings(Record):
    """How a prompt full of tool results is shortened, by shares of the model's window."""

    trim_at: Share = setting(0.6, "Old tool results are cut to their ends.")
    clear_at: Share = setting(0.75, "The oldest results become placeholders.")
    compact_at: Share = setting(0.77, "Outsize new results are cut, then the oldest turns go.")
    kept_turns: PositiveInt = setting(8, "Turns that a compaction keeps, where they fit.")
    kept_tail: Share = setting(0.19, "The share that it keeps, where that fits.")
    recent_results: PositiveInt = setting(3, "So many of the newest results are not yet old.")


class ContextSettings(Record):
    """What a prompt holds: `embedded` for the embedded model, `served` for any other."""

    persona: str | None = setting(None, "Who the assistant is, in place of NCA's own words.")
    pruning: PruningSettings = PruningSettings()
    embedded: Budget = Budget(memory=400, history=900, cues=60, summary=80, reply=320)
    served: Budget = Budget(memory=8000, history=12_000, cues=400, summary=800, reply=2048)

    @property
    def budgets(self) -> tuple[Budget, ...]:
        return self.embedded, self.served


class FocusSettings(Record):
    """How widely a turn recalls."""

    spotlight_charge: Fraction = setting(0.5, "A message this charged narrows recall to spotlight.")
    evidence: PositiveInt = setting(10, "Memories that are recalled for a question.")


class PerceptionSettings(Record):
    """Asking a model where perception is unsure."""

    deadline_seconds: NonNegativeFloat = setting(0, "How long a turn waits. At 0 none is asked.")


class BackgroundSettings(Record):
    """Model calls that nobody waits for: reading, sleep and the subminds."""

    enabled: bool = setting(True, "Whether any are made.")
    idle_only: bool = setting(True, "They wait for a pause, and a turn cancels them.")
    idle_seconds: NonNegativeFloat = setting(3, "The length of that pause.")
    concurrency: PositiveInt = setting(1, "How many run at once.")


class ServerSettings(Record):
    """An MCP server: a `command` to run, or a `url`."""

    command: str | None = setting(None, "The program to run.")
    args: tuple[str, ...] = setting((), "Its arguments.")
    env: dict[str, SecretStr] = setting({}, "Environment variables for it.")
    # Absolute, since sub-agents do not share the command's working folder.
    cwd: AbsolutePath = setting(Path(), "The folder that it runs in.", validate_default=True)
    url: Annotated[str, Field(pattern="^https?://")] | None = setting(None, "An HTTP server.")
    api_key: BearerKey | None = setting(None, "Sent to `url` as a bearer token.")
    users: tuple[str, ...] | None = setting(None, "Who may use it. Unset is everyone.")
    trusted: tuple[str, ...] = setting((), "Its tools that may run without confirmation.")
    timeout_seconds: PositiveFloat = setting(120, "How long a call may take.")

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a `command` or a `url`")
        return self


class ToolSettings(Record):
    """Which tools the reasoner has, and when a call needs confirmation."""

    memory: bool = setting(False, "Give the model tools that search and write its memory.")
    servers: dict[ServerName, ServerSettings] = setting({}, "MCP servers, by name.")
    rules: tuple[str, ...] = setting((), 'Rules for every user, such as "Never send email."')
    halt_at: int = setting(7, "The conflict score at which a risky call halts.", ge=0, le=10)
    confirm_within_minutes: PositiveFloat = setting(60, "How long a halted call can be confirmed.")
    calls_per_turn: PositiveInt = setting(40, "The most tool calls in a turn.")

    def check_any(self) -> None:
        if not (self.memory or self.servers):
            raise InvalidInputError(
                "A task needs tools, and none is on. Name an MCP server under [tools.servers] in "
                "a settings file, or set NCA_TOOLS__MEMORY=true."
            )


class TaskSettings(Record):
    """How long work is cut up."""

    small_calls: PositiveInt = setting(20, "Work of more calls is done a subtask at a time.")
    small_subtasks: PositiveInt = setting(5, "So is work of more subtasks.")
    segment_tokens: PositiveInt = setting(
        20_000, "Tool output after which the model writes notes, and starts afresh from them."
    )
    checkpoint_calls: PositiveInt = setting(8, "Calls between checkpoints.")
    segments_before_agents: PositiveInt = setting(6, "Past these, subtasks go to sub-agents.")
    agents_at_once: PositiveInt = setting(8, "Sub-agents that run at once.")
    calls_per_subtask: PositiveInt = setting(500, "The most tool calls in a subtask.")


class DriveSettings(Record):
    """When each drive acts."""

    gpu_hot_celsius: PositiveFloat = setting(85, "Background calls pause at this temperature.")
    gpu_least_free_mb: PositiveFloat = setting(100, "They pause with less GPU memory free.")
    check_in_hours: PositiveFloat = setting(48, "After so long a silence, a greeting is offered.")
    daily_tokens: PositiveInt | None = setting(
        None, "For each user. From four fifths of it, the light model answers."
    )


class RegulationSettings(Record):
    """Which kinds of self-regulation are on."""

    arousal: bool = setting(True, "Match a turn's effort to the message.")
    routing: bool = setting(True, "Learn from feedback which model and recall strategy to use.")
    calibration: bool = setting(True, "Lower confidence on subjects where replies disappointed.")
    mirror: bool = setting(True, "Match the manner of the user's messages.")


class ClusterSettings(Record):
    """How many of each actor there are."""

    shards: Replicas = setting(1, "Memory actors. Each user's file belongs to one.")
    reasoners: Replicas = setting(1, "Actors that call the chat models.")
    submind_replicas: Replicas = setting(1, "Actors for each submind.")
    patience_seconds: float = setting(
        15, "How long calls wait for an actor that is silent.", ge=1, allow_inf_nan=False
    )


class BusSettings(Record):
    """The Redis streams that carry cues."""

    expire_seconds: PositiveInt = setting(6 * 3600, "How long undelivered cues are kept.")
    timeout_seconds: PositiveFloat = setting(0.25, "How long a turn waits for Redis.")


class GatewaySettings(Record):
    """What the HTTP gateway admits."""

    # Room for a 1 MB message written wholly in JSON escapes, or a history with a few images.
    max_body_bytes: PositiveInt = setting(16 * MEBIBYTE, "The largest request body.")
    max_import_bytes: PositiveInt = setting(2048 * MEBIBYTE, "The largest file to import.")
    max_batch: PositiveInt = setting(1000, "Messages in one `POST /v1/memories`.")
    max_history: PositiveInt = setting(10_000, "Messages in one chat request.")
    max_nesting: PositiveInt = setting(64, "Levels of JSON in a body.")
    stall_seconds: PositiveFloat = setting(30, "How long a client may stall, sending or reading.")
    requests_per_second: NonNegativeFloat = setting(200, "For each key. 0 is no limit.")
    burst: PositiveInt = setting(2000, "Requests that a key may send at once.")
    max_turns: PositiveInt = setting(32, "Turns that run at once on a model server.")
    max_embedded_turns: PositiveInt = setting(2, "Turns that run at once on the embedded model.")
    max_waiting_turns: PositiveInt = setting(96, "Turns that may wait for a place.")
    turn_wait_seconds: PositiveFloat = setting(30, "How long they wait.")
    max_requests: PositiveInt = setting(512, "Requests of every kind that may be open at once.")
    models: Names = setting((), "Other models of the reasoner's server, offered as `nca/NAME`.")
    open_webui_secret: SecretStr | None = setting(None, "What Open WebUI signs its user with.")
    allowed_hosts: Names = setting((), "Other names that `Host` may hold while there are no keys.")
    allowed_origins: Names = setting((), "Other sites whose pages may call the gateway.")


class Settings(Record):
    """The whole runtime."""

    data_dir: AbsolutePath = Field(
        default_factory=lambda: user_data_path("nca"),
        description="Where memory lives. Unset is your user data folder.",
        validate_default=True,
    )
    address: str | None = setting(None, "A Ray cluster to join, in place of a private one.")
    redis_url: Annotated[str, _url_with("redis", "rediss", "unix")] | None = setting(
        None, "A Redis to use, in place of a private one."
    )
    api_key: SecretStr | None = setting(None, "An operator key for the gateway.")
    embedded: bool = setting(True, "Whether a chat model may be downloaded and run on the CPU.")
    open_users: PositiveInt = setting(128, "Users whose memory is held open at once.")
    reasoner: ModelSettings = setting(ModelSettings(), "The model that answers.")
    light: ModelSettings | None = setting(None, "For background calls. Unset is the reasoner.")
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
