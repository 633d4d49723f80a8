"""Which actors there are, and how each is started."""

import ray

from nca import subminds
from nca.runtime.actors.links import MEMORY, PERCEPTION, REASONER
from nca.runtime.actors.shell import Shell
from nca.runtime.gpu.placement import actor_options
from nca.runtime.settings import Settings

# The slowest to start come first.
NAMES = (REASONER, MEMORY, PERCEPTION, *(f"submind:{name}" for name in subminds.NAMES))
MOST_CALLS_AT_ONCE = 10_000


def start_actors(settings: Settings) -> None:
    """Those already running are left as they are. Ray restarts any that dies."""
    for name in NAMES:
        # Named for the process list, where it shows as `ray::nca-memory`.
        shell = type(f"nca-{name.partition(':')[0]}", (Shell,), {})
        ray.remote(shell).options(
            name=name,
            namespace=settings.namespace,
            lifetime="detached",
            get_if_exists=True,
            num_cpus=0,
            max_restarts=-1,
            max_concurrency=MOST_CALLS_AT_ONCE,
            enable_task_events=False,
            **actor_options(name, settings),
        ).remote(name, settings)
