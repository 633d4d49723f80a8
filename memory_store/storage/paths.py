"""Where each user's file lives inside a data folder."""

import hashlib
from pathlib import Path

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.records import MAX_NAME_LENGTH

# Stands at a user's path from before they are recorded until their file is made.
PLACEHOLDER = b"NCA is keeping this place for a new memory.\n"


def user_key(user: str) -> str:
    """A hash, so that `../x` stays inside the folder and `Bob` is not `bob` on any disk."""
    if not 1 <= len(user) <= MAX_NAME_LENGTH:
        raise InvalidInputError(f"A user id must have 1 to {MAX_NAME_LENGTH} characters.")
    return hashlib.sha256(user.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def users_folder(data_dir: Path) -> Path:
    return data_dir / "users"


def memory_file(data_dir: Path, key: str) -> Path:
    return users_folder(data_dir) / f"{key}.db"


def has_content(path: Path) -> bool:
    """An emptied or damaged file counts, so that it is reported and not passed over."""
    try:
        return path.stat().st_size != len(PLACEHOLDER)
    except (FileNotFoundError, NotADirectoryError):
        return False


def user_keys(data_dir: Path) -> list[str]:
    return [path.stem for path in users_folder(data_dir).glob("*.db") if has_content(path)]


def register_file(data_dir: Path) -> Path:
    return data_dir / "shards.db"


def shards_folder(data_dir: Path) -> Path:
    return data_dir / "shards"


def shard_folder(data_dir: Path, shard: int) -> Path:
    """Each is laid out as a data folder is, and shard 0's is the data folder itself."""
    return shards_folder(data_dir) / str(shard) if shard else data_dir


def is_secondary_node(data_dir: Path) -> bool:
    """Whether this is a cluster's data folder as seen on a node other than shard 0's."""
    return shards_folder(data_dir).is_dir() and not register_file(data_dir).exists()
