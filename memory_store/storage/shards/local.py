"""A user's file, for a command that opens it without asking any shard."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nca.memory_store.errors import UnavailableError
from nca.memory_store.storage import disk
from nca.memory_store.storage.paths import (
    has_content,
    is_secondary_node,
    memory_file,
    shards_folder,
    users_folder,
)
from nca.memory_store.storage.shards.register import Register
from nca.memory_store.storage.shards.volume import Volume


@contextmanager
def local_file(data_dir: Path, user: str, *, create: bool, spread: bool) -> Iterator[Path | None]:
    """Open it inside the block, where no move can take it away. None for an unknown user.

    `spread` says that the settings name a cluster or several shards.
    """
    with disk.files_kept_in_place(data_dir):
        yield _found(data_dir, user) or _not_found(data_dir, user, create=create, spread=spread)


def _found(data_dir: Path, user: str) -> Path | None:
    folders = (data_dir, *shards_folder(data_dir).glob("*"))
    return next(filter(has_content, (memory_file(folder, user) for folder in folders)), None)


def _not_found(data_dir: Path, user: str, *, create: bool, spread: bool) -> Path | None:
    register = Register(data_dir)
    if not register.exists():
        if is_secondary_node(data_dir) or (spread and not users_folder(data_dir).is_dir()):
            raise UnavailableError(
                f"This user is not in {data_dir} on this node, and may be on another shard. Run "
                "this on their shard's node (shard 0's for a new user), once `nca up` has run."
            )
        return memory_file(data_dir, user) if create else None
    home = register.lookup(user)
    if home is None:
        if not create:
            return None
        Volume(data_dir, 0).hold_place(user)
        home = register.claim(user, 0)
    if (path := Volume(data_dir, home.shard).file(user)).exists():
        return path
    raise UnavailableError(
        f"This user's memory is on shard {home.shard}, and {path} is not on this node. Run this "
        "on that shard's node, or use the gateway."
    )
