"""Which actors there are, and how each is started."""

from importlib import import_module

import ray

from nca import subminds
from nca.runtime.actors.links import MEMORY, PERCEPTION, REASONER, namespace
from nca.runtime.settings import Settings

# The slowest to start come first.
NAMES = (REASONER, MEMORY, PERCEPTION, *(f"submind:{name}" for name in subminds.NAMES))
MOST_CALLS_AT_ONCE = 10_000


def start_actors(settings: Settings) -> None:
    """Those already running are left as they are. Ray restarts any that dies."""
    for name in NAMES:
        kind = name.partition(":")[0]
        shell = getattr(import_module(f"nca.runtime.actors.{kind}"), f"{kind.title()}Actor")
        ray.remote(shell).options(
            name=name,
            namespace=namespace(settings),
            lifetime="detached",
            get_if_exists=True,
            num_cpus=0,
            max_restarts=-1,
            max_concurrency=MOST_CALLS_AT_ONCE,
            enable_task_events=False,
        ).remote(name, settings)
