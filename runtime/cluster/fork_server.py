"""A process that imports the actors' code once, and forks each of a private Ray's workers.

They share its pages and skip its imports. `private_ray.can_fork` says where this works.
"""

import gc
import marshal
import os
import select
import signal
import socket
import sys
from importlib import import_module
from pathlib import Path

from nca.runtime.cluster import private_ray, worker_stub

# Their imports must not start a thread, which a fork loses, or touch a GPU, which is picked later.
PRELOADED = ("reasoner", "memory", "perception", "submind")


class ForkServer:
    """Make it before any thread. The fork closes `private_handle`, and ends with this process."""

    def __init__(self, folder: Path, private_handle: int) -> None:
        path = str(folder / "workers.sock")
        # What follows `python` in a worker's command.
        self.stub = ["-I", "-S", worker_stub.__file__, path]
        # Listening already, so that a worker asked for during the imports waits for them.
        listener = socket.create_server(path, family=socket.AF_UNIX)
        orphaned, self._alive = os.pipe()
        self._pid = os.fork()
        if not self._pid:
            os.close(private_handle)
            os.close(self._alive)
            os.chdir(folder)
            preload()
            _become_worker(_serve(listener, orphaned))
            sys.exit()
        listener.close()
        os.close(orphaned)

    def is_running(self) -> bool:
        return os.waitpid(self._pid, os.WNOHANG) == (0, 0)


def preload() -> None:
    gc.disable()
    private_ray.name_process("nca-fork-server")
    # Ray sets this in each worker, but by then numpy has read it.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    for kind in PRELOADED:
        import_module(f"nca.runtime.cluster.actors.{kind}")
    private_ray.import_for_workers()
    _build_what_subminds_share()
    # The collector writes to all that it searches, and a page that is written is no longer shared.
    gc.freeze()
    gc.enable()


def _build_what_subminds_share() -> None:
    """Or each of the six would build its own validators."""
    from nca import subminds
    from nca.runtime.loop.records import TurnDetails
    from nca.subminds.contract import Cue, Exchange, FinishedTurn, Lead

    for name in subminds.NAMES:
        subminds.load(name)
    for record in (TurnDetails, Cue, Exchange, FinishedTurn, Lead):
        record.model_rebuild()


def _serve(listener: socket.socket, orphaned: int) -> socket.socket:
    """Returns only in a fork, with its stub's connection."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that ended workers need no waiting for
    while orphaned not in select.select([listener.fileno(), orphaned], [], [])[0]:
        stub, _ = listener.accept()
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            listener.close()
            os.close(orphaned)
            return stub
        stub.close()
    os._exit(0)


def _become_worker(stub: socket.socket) -> None:
    with stub, stub.makefile("rb") as rest:
        _, handles, _, _ = socket.recv_fds(stub, 1, 2)
        arguments, variables = marshal.loads(rest.read())
    for standard, handle in enumerate(handles, start=1):
        os.dup2(handle, standard)
        os.close(handle)
    os.environ.clear()
    os.environ.update(variables)
    # Ray ends a dead worker's process group, and with it a model server that the worker started.
    os.setpgid(0, 0)
    private_ray.run_worker(arguments)
