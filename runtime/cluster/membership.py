"""How a command gets a runtime: it starts its folder's, attaches to it, or joins a cluster."""

import pickle
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing

import structlog

from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.runtime.cluster import private_ray
from nca.runtime.cluster.reaping import reap
from nca.runtime.cluster.run_folder import Contact, Lock, RunFolder
from nca.runtime.settings import Settings

START_SECONDS = 180
END_SECONDS = 10
POLL_SECONDS = 0.02

logger = structlog.get_logger()


class Membership:
    """Ray gives a process one connection, so a process belongs to one runtime at a time."""

    _current: "Membership | None" = None
    _changing = threading.Lock()

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.redis_url = settings.redis_url or ""
        self._holders = 0
        self._leaving = ExitStack()

    @classmethod
    def enter(cls, settings: Settings) -> "Membership":
        with cls._changing:
            membership = cls._current or cls(settings)
            if membership.settings.data_dir != settings.data_dir:
                raise InvalidInputError(
                    f"This process already uses {membership.settings.data_dir}. Close that mind "
                    "first, or keep people apart with `user`."
                )
            if cls._current is None:
                membership._connect()
            cls._current = membership
            membership._holders += 1
            return membership

    def leave(self) -> None:
        with self._changing:
            self._holders -= 1
            if not self._holders:
                Membership._current = None
                self._leaving.close()

    def _connect(self) -> None:
        private_ray.prepare(private=self.settings.address is None)
        try:
            if self.settings.address:
                self._join_cluster(self.settings.address)
            else:
                self._attach()
        except BaseException:
            self._leaving.close()
            raise

    def _attach(self) -> None:
        run = RunFolder(self.settings.data_dir)
        run.create()
        with closing(run.lock("start")) as starting:
            starting.take()
            seat = _Seat(run, self.settings)
        self._leaving.callback(seat.leave)
        contact = seat.contact()
        if contact.model != self.settings.reasoner.label:
            logger.warning(
                "This data folder's runtime is already running with another model, and keeps it",
                model=contact.model,
            )
        self.redis_url = contact.redis_url
        self._join(contact.address)

    def _join_cluster(self, address: str) -> None:
        if not self.settings.redis_url:
            raise InvalidInputError("A Ray cluster needs a Redis to share. Set NCA_REDIS_URL.")
        self._join(address)

        from nca.runtime.actors.roster import start_actors

        start_actors(self.settings)

    def _join(self, address: str) -> None:
        import ray

        if ray.is_initialized():
            if self.settings.address:
                return
            raise InvalidInputError('Ray is already running in this process. Pass address="auto".')
        try:
            private_ray.join(address)
        except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
            raise UnavailableError(f"Cannot join the Ray cluster at {address}: {error}") from None
        self._leaving.callback(ray.shutdown)


class _Seat:
    """One command's hold on the keeper, which it starts if there is none."""

    def __init__(self, run: RunFolder, settings: Settings) -> None:
        self._run = run
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None
        self._keeper: int | None = None
        self._clients = run.lock("clients")
        self._clients.take(shared=True)
        with closing(run.lock("keeper")) as vacancy:
            if vacancy.take(wait=False):
                self._start_keeper(vacancy)

    def contact(self) -> Contact:
        import ray  # noqa: F401  (half a second, spent while the keeper starts)

        deadline = time.monotonic() + START_SECONDS
        while (contact := self._run.contact()) is None:
            if time.monotonic() > deadline or not self._run.is_running():
                raise UnavailableError(
                    f"The runtime did not start. Check that the disk is not full, and see "
                    f"{self._settings.log_file}."
                )
            time.sleep(POLL_SECONDS)
        self._keeper = contact.keeper
        if contact.error:
            raise UnavailableError(contact.error)
        return contact

    def leave(self) -> None:
        """The last to leave waits for the end, so that nothing outlives a command's exit."""
        clients = self._clients
        last = clients.take(wait=False) or not clients.take(shared=True, wait=False)
        clients.close()
        deadline = time.monotonic() + END_SECONDS
        while last and self._run.is_running() and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        if self._keeper and not self._run.is_running():
            reap(self._keeper)
            if self._process:
                self._process.wait()

    def _start_keeper(self, lock: Lock) -> None:
        self._run.withdraw()
        self._settings.log_file.unlink(missing_ok=True)
        with self._settings.log_file.open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "nca.runtime.cluster.keeper"],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[lock.handle],
                start_new_session=True,
            )
        assert self._process.stdin
        with self._process.stdin as orders:
            pickle.dump((self._settings, lock.handle), orders)
        self._keeper = self._process.pid
