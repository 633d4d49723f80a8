"""The options that commands share."""

import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

if TYPE_CHECKING:
    from nca.memory_store.memory import Memory
    from nca.memory_store.store import MemoryStore
    from nca.runtime.cli.light_model import LightModel
    from nca.runtime.settings import Settings

R = TypeVar("R")

DEFAULT_USER = "default"

User = Annotated[str, typer.Option("--user", help="Whose memory to use.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
NoModel = Annotated[bool, typer.Option("--no-model", help="Call no chat model.")]
Query = Annotated[str, typer.Argument(help="A question, or a few words.")]
DataDir = Annotated[
    Path | None,
    typer.Option("--data-dir", help="Where memory lives. Also NCA_DATA_DIR.", show_default=False),
]
Config = Annotated[
    str | None,
    typer.Option(
        "--config",
        metavar="PROFILE_OR_FILE",
        help="A profile or a TOML file. Also NCA_CONFIG.",
        show_default="cpu",
    ),
]
Address = Annotated[
    str | None,
    typer.Option("--address", help="A Ray cluster to join, such as `auto`.", show_default=False),
]


@dataclass(frozen=True)
class FolderOptions:
    """Which data folder, and with what settings."""

    data_dir: DataDir = None
    config: Config = None

    @cached_property
    def settings(self) -> "Settings":
        return self._load(address=None)

    def _load(self, address: str | None) -> "Settings":
        from nca.runtime.configuration import load_settings

        return load_settings(self.config, data_dir=self.data_dir, address=address)


@dataclass(frozen=True)
class RuntimeOptions(FolderOptions):
    """For a command that starts or joins the actors."""

    address: Address = None

    @cached_property
    def settings(self) -> "Settings":
        return self._load(self.address)


@dataclass(frozen=True)
class MemoryOptions(FolderOptions):
    """For a command on one user's memory."""

    user: User = DEFAULT_USER

    def __post_init__(self) -> None:
        """Refuses a name that no user can have, before anything is started."""
        _ = self.user_key

    @property
    def user_key(self) -> str:
        from nca.memory_store.storage.paths import user_key

        return user_key(self.user)

    @contextmanager
    def open(self, *, create: bool = False) -> Iterator["MemoryStore"]:
        """The file itself, with no Ray. Without `create`, a new user is left with no file."""
        from nca.memory_store.memory_folder import open_user
        from nca.runtime.cluster.bus.purging import purging_cues

        settings = self.settings
        store = open_user(
            settings.data_dir, self.user, settings.memory, create=create, spread=settings.is_spread
        )
        with store, purging_cues(store, self.user_key, settings):
            yield store

    def run(
        self, work: "Callable[[Memory, LightModel | None], Awaitable[R]]", *, no_model: bool
    ) -> R:
        """Opens the memory for `work`, which may also call the light model."""
        import asyncio

        from nca.memory_store.async_store import AsyncMemoryStore
        from nca.runtime.cli.light_model import with_model

        async def without_model() -> R:
            return await work(memory, None)

        with self.open() as store:
            memory = AsyncMemoryStore(store)
            if no_model:
                return asyncio.run(without_model())
            return with_model(self.settings, memory, work)


@dataclass(frozen=True)
class UserRuntimeOptions(RuntimeOptions, MemoryOptions):
    """For a command that goes through the actors for one user."""


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of the command's `options` dataclass as options of its own."""
    own = dict(inspect.signature(command).parameters)
    group = own.pop("options").annotation
    shared = inspect.signature(group).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        command(options=group(**{name: given.pop(name) for name in shared}), **given)

    parameters = [*own.values(), *shared.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def moment(option: str, value: str | None) -> datetime | None:
    """A time as it is typed in `option`."""
    from pydantic import TypeAdapter, ValidationError

    from nca.memory_store.errors import InvalidInputError, explain
    from nca.memory_store.transfer.records.base import OptionalDate

    try:
        return TypeAdapter[datetime | None](OptionalDate).validate_python(value)
    except ValidationError as error:
        raise InvalidInputError(f"{option}: {explain(error)}.") from None
