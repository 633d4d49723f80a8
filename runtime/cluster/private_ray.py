"""The only place where Ray is started or joined. Ray reads its switches as it is imported.

Ray's API server asks cloud metadata addresses who it is, even with statistics and the dashboard
off, and no option stops it. So `start` replaces a private method, and the range of versions ends
at the newest whose source has been read. To raise it, pass `test_ray_source.py`, which only reads
the source, and then `test_nothing_phones_home`. It begins at 2.59, the first to demand a token by
default: without one, any account on this machine could run code in the cluster.
"""

import logging
import os
import socket
import sys
from pathlib import Path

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


def start(folder: Path, resources: dict[str, float] | None = None) -> str:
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
    ray.init(
        address="local",
        include_dashboard=False,
        # On finding a TPU, Ray would ask the metadata server for its type.
        resources={"TPU": 0} | (resources or {}),
        object_store_memory=OBJECT_STORE_BYTES,
        log_to_driver=False,
        logging_level=logging.ERROR,
        _temp_dir=str(folder),
    )
    return str(ray.get_runtime_context().gcs_address)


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
