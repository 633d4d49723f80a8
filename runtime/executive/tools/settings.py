"""Which tools the reasoner has, and how long work is cut up."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, SecretStr, model_validator

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.records import Record


def _sendable(key: SecretStr) -> SecretStr:
    if not ((text := key.get_secret_value().strip()).isascii() and text.isprintable()):
        raise ValueError("a key can hold only printable ASCII characters")
    return SecretStr(text)


BearerKey = Annotated[SecretStr, AfterValidator(_sendable)]


class ServerSettings(Record):
    """An MCP server: a `command` to run, or a `url`."""

    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, SecretStr] = {}
    # Absolute, since sub-agents do not share the command's working folder.
    cwd: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())] = Field(
        default=Path(), validate_default=True
    )
    url: Annotated[str, Field(pattern="^https?://")] | None = None
    api_key: BearerKey | None = None
    # Whose turns and tasks may use it. Everyone's, unless given.
    users: tuple[str, ...] | None = None
    # Its tools that may run unasked, whatever it declares of them.
    trusted: tuple[str, ...] = ()
    timeout_seconds: PositiveFloat = 120

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a `command` or a `url`")
        return self


class ToolSettings(Record):
    memory: bool = False
    servers: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,24}$")], ServerSettings] = {}
    # Standing rules for every user, such as "Never send email."
    rules: tuple[str, ...] = ()
    halt_at: int = Field(default=7, ge=0, le=10)
    confirm_within_minutes: PositiveFloat = 60
    calls_per_turn: PositiveInt = 40

    def check_any(self) -> None:
        if not (self.memory or self.servers):
            raise InvalidInputError(
                "A task needs tools, and none is on. Name an MCP server under [tools.servers] in "
                "a settings file, or set NCA_TOOLS__MEMORY=true."
            )


class TaskSettings(Record):
    # Work of more calls or subtasks than these is done a subtask at a time.
    small_calls: PositiveInt = 20
    small_subtasks: PositiveInt = 5
    segment_tokens: PositiveInt = 20_000
    checkpoint_calls: PositiveInt = 8
    segments_before_agents: PositiveInt = 6
    agents_at_once: PositiveInt = 8
    calls_per_subtask: PositiveInt = 500
