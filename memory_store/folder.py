"""Where each user's file lives inside a data folder."""

import hashlib
from pathlib import Path

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.records import MAX_NAME_LENGTH


def user_key(user: str) -> str:
    """A hash, so that `../x` stays inside the folder and `Bob` is not `bob` on any disk."""
    if not 1 <= len(user) <= MAX_NAME_LENGTH:
        raise InvalidInputError(f"A user id must have 1 to {MAX_NAME_LENGTH} characters.")
    return hashlib.sha256(user.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def users_folder(data_dir: Path) -> Path:
    return data_dir / "users"


def memory_file(data_dir: Path, key: str) -> Path:
    return users_folder(data_dir) / f"{key}.db"
