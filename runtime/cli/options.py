"""The options that commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from nca.memory_store.store import MemoryStore

DEFAULT_USER = "default"

User = Annotated[str, typer.Option("--user", help="Whose memory to use.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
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


@contextmanager
def open_memory(
    user: str, data_dir: Path | None, config: str | None, *, create: bool = True
) -> Iterator["MemoryStore"]:
    """The user's file itself, with no Ray. Without `create`, a new user is left with no file."""
    from nca.memory_store.memory_folder import open_user
    from nca.memory_store.storage.paths import user_key
    from nca.runtime.cluster.bus.purging import purging_cues
    from nca.runtime.configuration import load_settings

    settings = load_settings(config, data_dir=data_dir)
    store = open_user(
        settings.data_dir, user, settings.memory, create=create, spread=settings.is_spread
    )
    with store, purging_cues(store, user_key(user), settings):
        yield store
