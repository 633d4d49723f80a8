"""Machines made of Linux namespaces: each has its own network, processes and data folder.

None has a route to anywhere else, and all end when this process does.
"""

import ctypes
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp

import psutil

from nca.memory_store.errors import UnavailableError

COMMAND_SECONDS = 300
_NAMESPACES = ("--net", "--mount", "--pid", "--uts")
_UNSHARE = ("unshare", *_NAMESPACES, "--fork", "--mount-proc", "--kill-child")
# The shell is the machine's first process: it buries orphans, and ends when its stdin closes.
_BOOT = 'mount --bind "$1" "$2" && mount --bind "$3" "$4" && ip link set lo up && echo up && cat'
_CLONE_NEWNET = 0x40000000


def obstacle() -> str | None:
    """Why no machine can be made here."""
    if sys.platform != "linux":
        return "namespaces need Linux"
    if missing := [name for name in ("unshare", "nsenter", "ip") if not shutil.which(name)]:
        return f"{missing[0]} is not on PATH"
    trial = subprocess.run([*_UNSHARE, "true"], capture_output=True, text=True)
    return f"namespaces need root ({trial.stderr.strip()})" if trial.returncode else None


def kill(process: psutil.Process) -> bool:
    """False if it was dead already."""
    with suppress(psutil.NoSuchProcess):
        if process.status() != psutil.STATUS_ZOMBIE:
            process.kill()
            return True
    return False


class Machine:
    """It sees `volume` at `root`/data, and a scratch folder of its own at `root`/tmp."""

    def __init__(self, root: Path, volume: Path, address: str, variables: dict[str, str]) -> None:
        self.address = address
        self.volume = volume
        self.variables = variables
        self.log = root / f"{address}.log"
        self._started: list[subprocess.Popen[bytes]] = []
        mounts = (volume, root / "data", Path(mkdtemp(dir=root)), root / "tmp")
        for folder in mounts:
            folder.mkdir(exist_ok=True)
        self._unshare = subprocess.Popen(
            [*_UNSHARE, "sh", "-c", f"{_BOOT}; true", "sh", *mounts],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._unshare.stdout
        with self._unshare.stdout as greeting:
            if not greeting.readline():
                raise UnavailableError("A machine of namespaces did not come up.")
        (self._first,) = psutil.Process(self._unshare.pid).children()
        # Here as well as on the wire, which goes when the machine at its other end does.
        self.run("ip", "address", "replace", address, "dev", "lo")

    def attempt(
        self, *command: object, input: str = "", **variables: str
    ) -> subprocess.CompletedProcess[str]:
        # Not pipes, which a daemon that the command leaves behind would keep open.
        with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
            code = subprocess.run(
                self._inside(command),
                input=input.encode(),
                env=self.variables | variables,
                stdout=output,
                stderr=errors,
                timeout=COMMAND_SECONDS,
            ).returncode
            output.seek(0)
            errors.seek(0)
            return subprocess.CompletedProcess(
                list(map(str, command)), code, output.read(), errors.read()
            )

    def run(self, *command: object, **variables: str) -> str:
        result = self.attempt(*command, **variables)
        if result.returncode:
            raise UnavailableError(f"{command[0]} failed: {result.stderr[-2000:]}")
        return result.stdout

    def start(self, *command: object, **variables: str) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                self._inside(command),
                env=self.variables | variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._started.append(process)
        return process

    def end(self, process: subprocess.Popen[bytes]) -> bool:
        """Kills what `start` started. False if it had ended already."""
        commands = psutil.Process(process.pid).children() if process.poll() is None else []
        if was_alive := any(map(kill, commands)):
            process.wait()
        return was_alive

    def processes(self) -> dict[int, psutil.Process]:
        """Its daemons and all that they have started, by the ids that it knows them by."""
        found = {}
        for process in self._first.children(recursive=True):
            with suppress(OSError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                found[int(status.partition("NSpid:")[2].partition("\n")[0].split()[-1])] = process
        return found

    def signal(self, pid: int, name: str = "KILL") -> None:
        """`pid` is as the machine sees it."""
        self.run("sh", "-c", f"kill -{name} {pid}")

    def runs(self, program: str) -> bool:
        """Whether a daemon of that name is running."""
        for process in self._first.children():
            with suppress(psutil.NoSuchProcess):
                if process.name() == program:
                    return True
        return False

    def wire_to(self, other: "Machine") -> None:
        """In place of any earlier wire."""
        self.attempt("ip", "link", "delete", "wire")
        near, far = (("name", "wire", "netns", str(end._first.pid)) for end in (self, other))
        subprocess.run(["ip", "link", "add", *near, "type", "veth", "peer", *far], check=True)
        for end in (self, other):
            end.run("ip", "address", "add", f"{end.address}/24", "dev", "wire")
            end.plug(True)

    def plug(self, is_in: bool) -> None:
        self.run("ip", "link", "set", "wire", "up" if is_in else "down")

    @contextmanager
    def network(self) -> Iterator[None]:
        """Sockets that this thread opens meanwhile, and threads that it starts, are on it."""
        with (
            Path("/proc/thread-self/ns/net").open() as own,
            Path(f"/proc/{self._first.pid}/ns/net").open() as its,
        ):
            _enter_network(its.fileno())
            try:
                yield
            finally:
                _enter_network(own.fileno())

    def power_off(self) -> None:
        """The kernel kills all of a namespace's processes with its first."""
        assert self._unshare.stdin
        self._unshare.stdin.close()
        for process in (*self._started, self._unshare):
            process.wait()

    def _inside(self, command: tuple[object, ...]) -> list[str]:
        return ["nsenter", "--target", str(self._first.pid), *_NAMESPACES, *map(str, command)]


def _enter_network(handle: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(handle, _CLONE_NEWNET):
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
