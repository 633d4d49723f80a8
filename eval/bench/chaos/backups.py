"""An operator who backs everyone up, and restores one user who has forgotten something since."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from itertools import count
from pathlib import Path

from nca.eval.bench.chaos.audit import Violation, Wrong, check_backup
from nca.eval.bench.chaos.tally import Span
from nca.eval.bench.chaos.users import Forgetter, Stage, User
from nca.eval.bench.serving import NCA
from nca.memory_store.errors import UnavailableError

BURSTS_BETWEEN = 6
MOST_ATTEMPTS = 20
WATCH_SECONDS = 0.005


class Operator:
    """`restored` are users of its own, since a restore takes back whatever else they had said."""

    def __init__(self, stage: Stage, everyone: Sequence[User], restored: Sequence[Forgetter]):
        self._stage = stage
        self._site = stage.site
        self._tally = stage.tally
        self._ledgers = {user.word: user.ledger for user in everyone}
        self._restored = restored

    async def work(self) -> None:
        for number in count():
            user, file = self._restored[number % len(self._restored)], self._site.backup
            secret = await user.confide()
            await self._back_up(file)
            await user.forget(secret)
            await self._restore(file, user)
            await user.audit("an export after a restore")
            await user.tempt(secret)
            for _ in range(BURSTS_BETWEEN):
                await self._stage.next_faults()
            if self._stage.calm.is_set():
                return

    async def _back_up(self, file: Path) -> None:
        before = deepcopy(self._ledgers)
        await self._run("backups", (0, 1), lambda: file.parent.glob(".*.partial"), "backup", file)
        violations = check_backup(file, before, deepcopy(self._ledgers))
        self._tally.add(await asyncio.to_thread(list, violations), file)

    async def _restore(self, file: Path, user: Forgetter) -> None:
        shard = user.client.shard
        drafts = self._site.folder_of(shard) / "moving"
        command = ("restore", file, "--user", user.word, "--replace")
        await self._run("restores", (shard,), lambda: drafts.glob(".restored-*"), *command)

    async def _run(
        self,
        work: str,
        shards: tuple[int, ...],
        signs: Callable[[], Iterable[Path]],
        *command: object,
    ) -> None:
        """Until it succeeds. The next faults wait for the first sign that it has begun."""
        begun = asyncio.Event()

        async def lead_in() -> None:
            self._stage.lead_in = None
            begun.set()
            await under_way.wait()

        under_way = asyncio.Event()
        if not self._stage.calm.is_set():
            self._stage.lead_in = lead_in
            await begun.wait()
        try:
            attempt = asyncio.create_task(self._attempt(command))
            while not (attempt.done() or any(signs())):
                await asyncio.sleep(WATCH_SECONDS)
        finally:
            under_way.set()
        start, attempts = time.monotonic(), 1
        while not await attempt:
            if (attempts := attempts + 1) > MOST_ATTEMPTS:
                raise UnavailableError(f"`nca {command[0]}` keeps failing.")
            attempt = asyncio.create_task(self._attempt(command))
        self._tally.spans[work].append(Span(shards, start, time.monotonic(), attempts))

    async def _attempt(self, command: tuple[object, ...]) -> bool:
        head = self._site.head
        result = await asyncio.to_thread(head.attempt, *NCA, *command, "--address", "auto")
        outcome = f"nca {command[0]}: {result.returncode} {result.stdout} {result.stderr[-1000:]}"
        self._tally.note(outcome)
        # A backup that fails after it has said what it saved has found a file damaged or missing.
        if "Traceback" in result.stderr or (result.returncode and "Saved" in result.stdout):
            self._tally.add([Violation(Wrong.ERROR, "operator", outcome)])
        return not result.returncode
