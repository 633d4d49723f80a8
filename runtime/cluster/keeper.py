"""The process that runs a data folder's private Ray and Redis until its last command has gone."""

import gc
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import psutil
import structlog

from nca.memory_store import heap
from nca.memory_store.errors import NcaError
from nca.runtime.cluster import private_ray
from nca.runtime.cluster.bus.server import PrivateRedis
from nca.runtime.cluster.fork_server import ForkServer
from nca.runtime.cluster.gpu_placement import node_resources
from nca.runtime.cluster.layout import Layout
from nca.runtime.cluster.run_folder import Contact, RunFolder
from nca.runtime.logs import configure_logs
from nca.runtime.settings import Settings

WATCH_SECONDS = 0.5
CLOSE_SECONDS = 2
FAILURE_SECONDS = 15

logger = structlog.get_logger()


class Keeper:
    def __init__(self, settings: Settings, lock_handle: int) -> None:
        self._settings = settings
        self._lock_handle = lock_handle
        self._run = RunFolder(settings.data_dir)
        # Not the system's temporary folder: on macOS its path is too long for Ray's sockets.
        self._scratch = Path(tempfile.mkdtemp(prefix="nca-", dir="/tmp"))
        self._forks = ForkServer(self._scratch, lock_handle) if private_ray.can_fork() else None
        self._redis = None if settings.redis_url else PrivateRedis(self._scratch)
        self._ending = threading.Lock()
        self._started = False

    def run(self) -> None:
        threading.Thread(target=self._end_after_last_client).start()
        try:
            self._run.publish(self._start())
        except Exception as error:
            logger.exception("runtime_did_not_start")
            self._fail(error)
        for stop in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, lambda *_: self._end())
        while True:
            time.sleep(WATCH_SECONDS)
            if not private_ray.is_whole() or (self._forks and not self._forks.is_running()):
                # Its commands start another.
                logger.error("ray_died")
                self._end()
            if self._redis:
                with self._ending, suppress(NcaError):
                    self._redis.ensure_running()

    def _start(self) -> Contact:
        os.chdir(self._scratch)
        if self._redis:
            self._redis.ensure_running()
        url = self._redis.url if self._redis else self._settings.redis_url or ""
        # Only an actor that is pinned to a GPU has a `runtime_env`.
        lean = private_ray.Lean(
            runtime_envs=bool(self._settings.gpu_models),
            worker=self._forks.stub if self._forks else (),
        )
        address = private_ray.start(self._scratch, node_resources(self._settings), lean)

        from nca.runtime.cluster.actors.lifecycle import start_actors

        plan = Layout(settings=self._settings.model_copy(update={"redis_url": url}))
        start_actors(plan.publish())
        self._started = True
        scratch = str(self._scratch)
        return Contact(keeper=os.getpid(), address=address, redis_url=url, scratch=scratch)

    def _fail(self, error: Exception) -> None:
        reason = (
            str(error) if isinstance(error, NcaError) else f"The runtime did not start: {error}"
        )
        try:
            self._run.publish(Contact(keeper=os.getpid(), error=reason))
            # Long enough to be read. Then a command that is still there may try again.
            time.sleep(FAILURE_SECONDS)
        finally:
            self._end()

    def _end_after_last_client(self) -> None:
        self._run.lock("clients").take()
        self._end()

    def _end(self) -> None:
        if not self._ending.acquire(timeout=CLOSE_SECONDS):
            logger.warning("ending_while_busy")
        try:
            self._run.withdraw()
            if self._started:
                self._close_memories()
        finally:
            # Twice, for a worker that Ray was just starting.
            for _ in range(2):
                reap(os.getpid())
            shutil.rmtree(self._scratch, ignore_errors=True)
            # Before `clients.lock` goes, so that a command waiting on that starts a new keeper.
            os.close(self._lock_handle)
            os._exit(0)

    def _close_memories(self) -> None:
        from nca.runtime.cluster.actors.lifecycle import close_shards

        namespace = self._settings.namespace
        closing = threading.Thread(target=close_shards, args=(namespace,), daemon=True)
        closing.start()
        closing.join(CLOSE_SECONDS)


def reap(keeper: int) -> None:
    """Ends what a keeper started. Left alone, some would linger for a minute.

    The keeper leads its own session, and its orphans stay in it.
    """
    members = [p for p in psutil.process_iter() if p.pid != os.getpid() and _session(p) == keeper]
    for process in members:
        with suppress(psutil.Error):
            process.kill()


def _session(process: psutil.Process) -> int | None:
    try:
        return os.getsid(process.pid)
    except OSError:
        return None


def main() -> None:
    configure_logs(json=True)
    # From the command that started us, over a pipe, so that keys show in no process list.
    settings, lock_handle = pickle.load(sys.stdin.buffer)
    os.set_inheritable(lock_handle, False)
    # All this comes before the fork server, so that every worker shares it.
    heap.limit_heaps()
    gc.disable()
    private_ray.prepare(private=True)
    import_module("nca.runtime.cluster.actors.lifecycle")
    gc.freeze()
    gc.enable()
    Keeper(settings, lock_handle).run()


if __name__ == "__main__":
    main()
