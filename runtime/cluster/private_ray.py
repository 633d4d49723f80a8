"""The only place where Ray is started or joined. Ray reads its switches as it is imported.

Ray's API server asks cloud metadata addresses who it is, even with statistics and the dashboard
off, and no option stops it. So `start` replaces a private method, and the range of versions ends
at the newest whose source has been read. To raise it, pass `test_ray_source.py`, which only reads
the source, and then `test_nothing_phones_home`. It begins at 2.59, the first to demand a token by
default: without one, any account on this machine could run code in the cluster.

A `Lean` cluster also rests on how Ray words the raylet's command, which that test holds too.
"""

import logging
import os
import runpy
import socket
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from subprocess import list2cmdline
from typing import Any, NamedTuple

_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Otherwise `uv run` uploads the working folder to the workers.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # Otherwise a call made while we are not connected starts a Ray that none of this covers.
    "RAY_ENABLE_AUTO_CONNECT": "0",
    "RAY_DISABLE_IMPORT_WARNING": "1",
    # Failures reach users as NCA's own errors. Ray would print them again, with their arguments.
    "RAY_IGNORE_UNHANDLED_ERRORS": "1",
}
# Despite its name, this keeps every listener on 127.0.0.1 on any system.
_LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# The least that Ray allows. Turns pass small values, which never enter the object store.
OBJECT_STORE_BYTES = 100 * 1024 * 1024
CONNECT_SECONDS = 10
# For one node whose actors stay, and which nobody monitors. Ray's defaults suit a busy cluster.
LEAN_CONFIG = {
    "enable_metrics_collection": False,
    "event_stats": False,
    "task_events_report_interval_ms": 0,
    "debug_dump_period_milliseconds": 0,
    # Otherwise there is a spare worker for each core.
    "enable_worker_prestart": False,
    "prestart_worker_first_driver": False,
    # Each of these timers runs four to ten times a second, on cores that the model needs.
    "raylet_report_resources_period_milliseconds": 1000,
    "raylet_check_gc_period_milliseconds": 1000,
    "memory_monitor_refresh_ms": 1000,
    "kill_idle_workers_interval_ms": 1000,
    "local_fs_monitor_interval_ms": 1000,
    "object_manager_timer_freq_ms": 1000,
    # An agent's stdin is then a pipe from the raylet, which `_NO_AGENT` waits on.
    "enable_pipe_based_agent_to_parent_health_check": True,
}
# For the jemalloc that Ray gives its servers, which would keep spare memory for each thread.
_ONE_HEAP = {"MALLOC_CONF": "narenas:1,tcache:false,dirty_decay_ms:0"}
# The raylet must have a process for each agent, and ends if one does.
_NO_AGENT = list2cmdline(["sh", "-c", "read _"])
_WORKER = "_private/workers/default_worker.py"


class Lean(NamedTuple):
    """How a cluster that runs only NCA differs from the one that Ray would start."""

    # Whether anything will ask for a `runtime_env`, which takes an agent of 50 MB.
    runtime_envs: bool
    # Python's arguments in place of Ray's worker script, or none to keep that.
    worker: Sequence[str] = ()


def prepare(*, private: bool) -> None:
    os.environ.update(_QUIET | (_LOOPBACK_ONLY if private else {}))
    if private and "RAY_AUTH_MODE" not in os.environ:
        # Before 2.61, a process that joins by address sends the cluster's token only if told to.
        os.environ["RAY_AUTH_MODE"] = "token"
        if (ray := sys.modules.get("ray")) and not ray.is_initialized():
            ray._raylet.Config.initialize("")  # reads the variable again
    # In a program that imported Ray first, the variables come too late.
    if constants := sys.modules.get("ray._private.ray_constants"):
        vars(constants)["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = False
        if private:
            vars(constants)["ENABLE_RAY_CLUSTER"] = False
    if hook := sys.modules.get("ray._private.auto_init_hook"):
        vars(hook)["enable_auto_connect"] = False


def start(folder: Path, resources: dict[str, float] | None = None, lean: Lean | None = None) -> str:
    """Start a cluster of one node that talks to nothing beyond loopback, and give its address."""
    prepare(private=True)
    # By default Ray's workers give way to everything else, but somebody is waiting for these.
    os.environ.setdefault("RAY_worker_niceness", "0")
    import ray
    from ray._private.node import Node

    # The two monitors serve only autoscaling and log forwarding. `getattr` makes a renamed method
    # an error rather than a silent probe.
    for unwanted in ("start_api_server", "start_monitor", "start_log_monitor"):
        getattr(Node, unwanted)
        setattr(Node, unwanted, lambda *_, **__: None)
    if lean:
        _trim_raylet(lean)
    ray.init(
        address="local",
        include_dashboard=False,
        # On finding a TPU, Ray would ask the metadata server for its type.
        resources={"TPU": 0} | (resources or {}),
        object_store_memory=OBJECT_STORE_BYTES,
        log_to_driver=False,
        logging_level=logging.ERROR,
        _temp_dir=str(folder),
        _system_config=dict(LEAN_CONFIG) if lean else None,
    )
    return str(ray.get_runtime_context().gcs_address)


def _trim_raylet(lean: Lean) -> None:
    """No option reaches the commands that the raylet is given for its workers and agents."""
    from ray._private import services

    start_process = services.start_ray_process

    def start_trimmed(command: list[str], kind: str, **options: Any) -> Any:
        options["env_updates"] = (options.get("env_updates") or {}) | _ONE_HEAP
        return start_process(
            _trimmed(command, lean) if kind == "raylet" else command, kind, **options
        )

    vars(services)["start_ray_process"] = start_trimmed


def _trimmed(command: list[str], lean: Lean) -> list[str]:
    import ray

    flags = {flag.partition("=")[0]: flag.partition("=")[2] for flag in command[1:]}
    changed = {"--dashboard_agent_command": _NO_AGENT}
    ports = ["metrics_agent_port", "metrics_export_port", "dashboard_agent_listen_port"]
    if not lean.runtime_envs:
        changed["--runtime_env_agent_command"] = _NO_AGENT
        ports.append("runtime_env_agent_port")
    # The raylet waits to read each port. This is how an agent says that it has none.
    for port in ports:
        _core().persist_port(flags["--session_dir"], flags["--node_id"], port, -1)
    if lean.worker:
        script = list2cmdline([str(Path(ray.__file__).parent / _WORKER)])
        before, after = flags["--python_worker_command"].split(script)
        changed["--python_worker_command"] = before + list2cmdline(lean.worker) + after
    kept = [part for part in command if part.partition("=")[0] not in changed]
    return [*kept, *(f"{flag}={value}" for flag, value in changed.items())]


def can_fork() -> bool:
    """Whether a worker may be forked from a process that has imported Ray.

    macOS's libraries do not survive a fork. Before 2.61, Ray reads a worker's job from the
    environment only as it is imported.
    """
    import ray

    version = tuple(map(int, ray.__version__.split(".")[:2]))
    return sys.platform == "linux" and version >= (2, 61)


def name_process(name: str) -> None:
    """Ray can rename a process only if it first did so before the environment was replaced."""
    _core().setproctitle(name)


def import_for_workers() -> None:
    """What each worker would import as it starts, for Ray's serialisers: 3 MB a time."""
    for module in ("ray._common.pydantic_compat", "pydantic.v1", "starlette.datastructures"):
        import_module(module)


def run_worker(arguments: list[str]) -> None:
    """In a process that imported Ray before it had a worker's arguments and environment."""
    import ray

    _core().Config.initialize("")  # reads the variables again
    sys.argv[1:] = arguments
    runpy.run_path(str(Path(ray.__file__).parent / _WORKER), run_name="__main__")


def _core() -> Any:
    """Ray's compiled part, whose type stubs leave out what is private."""
    return import_module("ray._raylet")


def is_whole() -> bool:
    """Whether the cluster that this process started still has its head and its node."""
    from ray._private.worker import _global_node

    assert _global_node
    dead = {kind for kind, _ in _global_node.dead_processes()}
    return not dead & {"gcs_server", "raylet"}


def worker_errors() -> Path:
    """Where a worker on this node writes until it has started."""
    from ray._private.worker import _global_node

    assert _global_node
    return Path(_global_node.get_logs_dir_path(), "raylet.err")


def join(address: str) -> None:
    """Call `prepare` first. Given an address, Ray starts nothing."""
    import ray
    from ray._private.services import canonicalize_bootstrap_address

    # Ray would try a head that is not there for many minutes, and in silence.
    if "://" not in address and (head := canonicalize_bootstrap_address(address)):
        host, _, port = head.rpartition(":")
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
    ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
