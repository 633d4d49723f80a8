"""The options that commands share."""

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


def open_memory(
    user: str, data_dir: Path | None, config: str | None, *, create: bool = True
) -> "MemoryStore":
    """With `create` off, a user who has no file yet gets an empty memory that leaves none.

    A user whose file is on another node is refused.
    """
    from nca.memory_store.clock import system_clock
    from nca.memory_store.parts import Parts
    from nca.memory_store.search.encoder import load_encoder
    from nca.memory_store.storage.paths import user_key
    from nca.memory_store.storage.shards.local import local_file
    from nca.memory_store.storage.users import note_name
    from nca.memory_store.store import MemoryStore
    from nca.runtime.configuration import load_settings

    settings = load_settings(config, data_dir=data_dir)
    with local_file(
        settings.data_dir, user_key(user), create=create, spread=settings.is_spread
    ) as path:
        encoder = load_encoder(settings.memory.encoder)
        parts = Parts(path or _scratch_file(), settings.memory, encoder, system_clock)
    note_name(parts.db, user)
    return MemoryStore(parts, user)


def _scratch_file() -> Path:
    import atexit
    import tempfile

    scratch = tempfile.TemporaryDirectory()
    atexit.register(scratch.cleanup)
    return Path(scratch.name) / "empty.db"
