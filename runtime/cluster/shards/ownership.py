"""Checks that a shard is on its own files, and that a user is assigned to it."""

import asyncio
import secrets
from typing import Any, cast

from nca.memory_store.awaited import ByName
from nca.memory_store.errors import UnavailableError
from nca.memory_store.operations import Awaited, OperationTable
from nca.memory_store.storage.paths import is_secondary_node, shards_folder, user_keys
from nca.memory_store.storage.shards.register import Home, Register
from nca.memory_store.storage.shards.volume import Volume
from nca.runtime.cluster.shards.peers import ElsewhereError, Peers
from nca.runtime.settings import Settings

_REGISTER = OperationTable(Register)


class AwaitedRegister(Register, Awaited):
    """The register on shard 0, as any shard reaches it."""


class ShardOwnership:
    """A single shard outside a cluster keeps no register, and every user is its own."""

    def __init__(self, number: int, settings: Settings, peers: Peers) -> None:
        self.number = number
        self.volume = Volume(settings.data_dir, number)
        # The id of the files that it serves, which may be known before it has seen them.
        self.label: str | None = None
        self._settings = settings
        self._peers = peers
        self._register_file = Register(settings.data_dir)
        self.register = cast(AwaitedRegister, ByName(self.on_register))
        self._mounting = asyncio.Lock()
        self._mounted = False

    @property
    def is_only_shard(self) -> bool:
        return not (self.number or self.label or self._register_file.exists())

    async def mount(self, *, reclaim: bool = False) -> None:
        """Raises until the shard is on its files. `reclaim` makes those that it finds its own."""
        if self._mounted and not reclaim:
            self.volume.check_in_place()
            return
        # Outside the lock, so that callers do not queue for a shard 0 that is down.
        known = await self.register.labels() if self.number else {}
        async with self._mounting:
            if self.number:
                await self._mount_other(known, reclaim)
            else:
                await asyncio.to_thread(self._mount_root, reclaim)
            self.volume.anchor()
            self._mounted = True

    async def on_register(self, name: str, args: tuple[Any, ...], _: dict[str, Any]) -> Any:
        if self.number:
            return await self._peers(0).call("on_register", name, args)
        await self.mount()
        if not self._register_file.exists():
            raise self._misplaced()
        return await asyncio.to_thread(_REGISTER.method(self._register_file, name), *args)

    async def home_of(self, user: str) -> Home | None:
        if self.is_only_shard:
            return None
        home = await self.register.lookup(user, self._settings.cluster.shards)
        if home and home.shard >= self._settings.cluster.shards:
            raise UnavailableError(
                f"This user's memory is on shard {home.shard}, which is not running. Start NCA "
                f"with cluster.shards = {home.shard + 1}."
            )
        return home

    async def claim(self, user: str) -> None:
        if not self.is_only_shard:
            if self.number and self.volume.label() != self.label:
                raise self._misplaced()
            await asyncio.to_thread(self.volume.hold_place, user)
            self.check_own(await self.register.claim(user, self.number))

    def check_own(self, home: Home) -> None:
        if home.shard != self.number:
            raise ElsewhereError("This user is being moved. Try again.", home.shard)

    def _mount_root(self, reclaim: bool) -> None:
        data_dir, settings = self._settings.data_dir, self._settings
        if not self._register_file.exists():
            # On a cluster, a node that has only run gateways may be given shard 0.
            has_other_shards = any(shards_folder(data_dir).glob("*"))
            is_unexpected = self.label or (
                has_other_shards if settings.address else is_secondary_node(data_dir)
            )
            if is_unexpected and not reclaim:
                raise self._misplaced()
            if not (is_unexpected or settings.is_spread):
                return
            self._register_file.create()
        label = self._register_file.labels()[0]
        if self.label not in (None, label) and not reclaim:
            raise self._misplaced()
        self.label = label

    async def _mount_other(self, known: dict[int, str], reclaim: bool) -> None:
        label, prefix = self.volume.label(), f"{known[0]}/"
        if label is None or label != known.get(self.number):
            is_new = self.number not in known and (label is None or label.startswith(prefix))
            if not (is_new or reclaim):
                raise self._misplaced()
            if not (label and is_new):
                self.volume.write_label(label := prefix + secrets.token_hex(8))
            users = await asyncio.to_thread(user_keys, self.volume.path)
            await self.register.enrol(self.number, label, users)
        self.label = label

    def _misplaced(self) -> UnavailableError:
        return UnavailableError(
            f"Shard {self.number} does not find its files in {self.volume.path} on this node. "
            "Give it its volume, or --address if they are on a cluster. If they are lost, "
            "`nca restore --reclaim` brings them back."
        )
