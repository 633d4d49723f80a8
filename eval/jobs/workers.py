"""Ray tasks on this node. Ray tries a worker that cannot start again and again, in silence."""

from collections.abc import Callable
from typing import Any

from nca.memory_store.errors import UnavailableError
from nca.runtime.cluster import private_ray

START_SECONDS = 120.0
LINES_QUOTED = 5


def on_this_node(function: Callable[..., object], **options: Any) -> Any:
    """The caches and memories are files, so the tasks stay on the node that has them."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    return ray.remote(function).options(num_cpus=0, scheduling_strategy=here, **options)


def check_start(probe: Any) -> None:
    """Runs a task that does nothing, and raises with the cause if no worker does."""
    import ray

    try:
        ray.get(started := probe.remote(), timeout=START_SECONDS)
    except ray.exceptions.GetTimeoutError:
        ray.cancel(started)
        log = private_ray.worker_errors()
        lines = log.read_text(errors="replace").splitlines() if log.exists() else []
        raise UnavailableError(
            "\n".join(
                [f"No Ray worker started within {START_SECONDS:g} s.", *lines[-LINES_QUOTED:]]
            )
        ) from None
    except ray.exceptions.RayError as error:
        raise UnavailableError(f"A Ray worker could not start: {error}") from None
