"""A backup is a ZIP of each user's file, the gateway's keys and a manifest."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Annotated, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import Field, NonNegativeInt, TypeAdapter, ValidationError

from nca.configs import release
from nca.memory_store.clock import system_clock
from nca.memory_store.errors import (
    ConflictError,
    InvalidInputError,
    NotFoundError,
    StorageError,
    UnavailableError,
)
from nca.memory_store.records import Record
from nca.memory_store.storage import disk
from nca.runtime.cluster.shards.file_transfer import download, remote_file, uploaded
from nca.runtime.cluster.shards.peers import LostError, Peer
from nca.runtime.cluster.shards.routing import Router

FORMAT = 1
MANIFEST = "manifest.json"
KEYS = "keys.json"

_ENCRYPTED = 0x1
_USER_KEY = "^[0-9a-f]{32}$"
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, ValidationError)


class Manifest(Record):
    format: int
    nca: str
    created_at: datetime
    # From each user's key to their shard.
    users: dict[Annotated[str, Field(pattern=_USER_KEY)], NonNegativeInt]


class Report(Record):
    """`problems` names each file that could not be saved or restored."""

    users: int
    problems: tuple[str, ...]
    # For a restore: users who had a memory and keep it, and whether the keys were put back.
    kept: int = 0
    keys: bool = False


async def back_up(router: Router, path: Path) -> tuple[Path, Report]:
    """Each user as of one moment. If a shard is down, nothing is written.

    It goes beside an earlier backup at `path` that may hold the last good copy of someone.
    """
    earlier = _users_in(path)
    with disk.explained(path), TemporaryDirectory(".partial", ".nca-", path.parent) as folder:
        saved, problems = await _write(router, draft := Path(folder, path.name))
        if lacking := sorted(earlier - saved):
            problems += [f"{path} is kept, as only it holds {_member(user)}." for user in lacking]
            path = path.with_stem(f"{path.stem}.incomplete")
        disk.rename(draft, path)
    return path, Report(users=len(saved), problems=tuple(problems))


async def restore(
    router: Router, path: Path, *, only: str | None, replace: bool, reclaim: bool
) -> Report:
    """A user who is on record stays on their shard, and another goes where the backup has them."""
    with _readable(path), ZipFile(path) as archive:
        users = _manifest(archive, path).users
        if only and only not in users:
            raise NotFoundError(f"{path} does not hold that user.")
        users = {only: users[only]} if only else users
        for number in range(router.count):
            # One user needs no shard but their own, whose failure is reported when it is reached.
            with suppress(*[UnavailableError] if only else []):
                await router.shard(number).call("mount", reclaim)
        restored, problems = [], []
        for user, shard in users.items():
            try:
                with archive.open(_member(user)) as file:
                    restored.append(await _put(router, user, shard % router.count, file, replace))
            except _DAMAGE:
                problems.append(f"{_member(user)} in {path} is damaged.")
            except (StorageError, ConflictError) as error:
                problems.append(f"{_member(user)} was not restored. {error}")
        keys = not only and KEYS in archive.namelist()
        keys = keys and await router.shard(0).call("restore_keys", archive.read(KEYS))
    kept = restored.count(False)
    return Report(users=len(restored) - kept, kept=kept, problems=tuple(problems), keys=keys)


def _users_in(path: Path) -> set[str]:
    if not path.exists():
        return set()
    try:
        with _readable(path), ZipFile(path) as archive:
            return set(_manifest(archive, path).users)
    except InvalidInputError:
        raise InvalidInputError(f"{path} exists, and is not a backup. Name another file.") from None


async def _write(router: Router, path: Path) -> tuple[set[str], list[str]]:
    """The users saved, and why any other was not."""
    everyone = await router.everyone()
    saved, problems = {}, []
    with (
        disk.whole_file(path) as file,
        ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for user in (user for user in everyone if re.fullmatch(_USER_KEY, user)):
            try:
                await _save(router, user, everyone[user], archive)
                saved[user] = everyone[user]
            except (StorageError, LostError) as error:
                problems.append(str(error))
        if keys := await router.stored_keys():
            archive.writestr(KEYS, keys)
        manifest = Manifest(format=FORMAT, nca=release(), created_at=system_clock(), users=saved)
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
    return set(saved), problems


async def _save(router: Router, user: str, shard: int, archive: ZipFile) -> None:
    async def save(shard: Peer) -> None:
        async with remote_file(shard, await shard.call("snapshot", user)) as id:
            with archive.open(_member(user), "w", force_zip64=True) as member:
                await download(shard, id, member)

    await router.on_shard_of(user, save, shard if shard < router.count else 0)


async def _put(router: Router, user: str, shard: int, file: IO[bytes], replace: bool) -> bool:
    async def put(shard: Peer) -> bool:
        async with uploaded(file, shard) as id:
            return bool(await shard.call_once("restore", user, id, replace))

    return await router.on_shard_of(user, put, shard)


def _member(user: str) -> str:
    return f"users/{user}.db"


def _manifest(archive: ZipFile, path: Path) -> Manifest:
    if any(member.flag_bits & _ENCRYPTED for member in archive.infolist()):
        raise InvalidInputError(f"{path} has a password. Pack it again without one.")
    fields = TypeAdapter(dict[str, Any]).validate_json(archive.read(MANIFEST))
    if isinstance(format := fields.get("format"), int) and format > FORMAT:
        raise InvalidInputError(f"{path} was written by a newer NCA. Upgrade NCA to restore it.")
    return Manifest.model_validate(fields)


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise InvalidInputError(f"{path} is not a backup of NCA, or is damaged.") from None
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror or error}.") from None
