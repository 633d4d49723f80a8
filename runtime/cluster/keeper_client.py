"""A command's use of its data folder's keeper process, which it starts if there is none."""

import pickle
import shutil
import subprocess
import sys
import time
from contextlib import closing

from psutil import pid_exists

from nca.memory_store.errors import UnavailableError
from nca.runtime.cluster.keeper import reap
from nca.runtime.cluster.run_folder import Contact, Lock, RunFolder
from nca.runtime.settings import Settings

START_SECONDS = 180
END_SECONDS = 10
POLL_SECONDS = 0.02


class KeeperClient:
    def __init__(self, settings: Settings) -> None:
        self._run = RunFolder(settings.data_dir)
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None
        self._keeper: int | None = None
        self._run.create()
        with closing(self._run.lock("start")) as starting:
            starting.take()
            self._clients = self._run.lock("clients")
            self._clients.take(shared=True)
            self._start_if_none(settings, fresh_log=True)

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

    def has_lost_keeper(self) -> bool:
        """Another command may have started the next already."""
        # The runtime of a folder that has taken the place of ours serves other memories.
        if not self._clients.is_in_place():
            return False
        contact = self._run.contact()
        return not (contact and contact.keeper == self._keeper and self._run.is_running())

    def find_next_keeper(self, settings: Settings) -> None:
        with closing(self._run.lock("start")) as starting:
            starting.take()
            self._start_if_none(settings, fresh_log=False)

    def leave(self) -> None:
        """The last to leave waits for the end, so that nothing outlives a command's exit."""
        clients = self._clients
        last = clients.take(wait=False) or not clients.take(shared=True, wait=False)
        clients.close()
        deadline = time.monotonic() + END_SECONDS
        while last and self._run.is_running() and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        if self._keeper and not self._run.is_running():
            self._clean_up_after_keeper()

    def _start_if_none(self, settings: Settings, *, fresh_log: bool) -> None:
        with closing(self._run.lock("keeper")) as keeper_lock:
            if not keeper_lock.take(wait=False):
                return
            self._clean_up_after_keeper()
            self._run.withdraw()
            if fresh_log:
                settings.log_file.unlink(missing_ok=True)
            self._start_keeper(settings, keeper_lock)

    def _clean_up_after_keeper(self) -> None:
        """One that was killed leaves its processes, its contact and its scratch folder."""
        if self._keeper:
            reap(self._keeper)
        if self._process and self._process.pid == self._keeper:
            self._process.wait()
        # A copy of a data folder names the keeper of the original, which may be running.
        left = self._run.contact()
        if left and left.scratch and (left.keeper == self._keeper or not pid_exists(left.keeper)):
            shutil.rmtree(left.scratch, ignore_errors=True)

    def _start_keeper(self, settings: Settings, lock: Lock) -> None:
        with settings.log_file.open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "nca.runtime.cluster.keeper"],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[lock.handle],
                start_new_session=True,
            )
        assert self._process.stdin
        with self._process.stdin as pipe:
            pickle.dump((settings, lock.handle), pipe)
        self._keeper = self._process.pid
