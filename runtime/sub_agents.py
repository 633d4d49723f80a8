"""Runs a subtask as a Ray task, with tool servers of its own."""

import asyncio
from typing import Any

from nca.memory_store.errors import NcaError, UnavailableError
from nca.memory_store.workspace.journal import Claim
from nca.runtime.logs import configure_logs
from nca.runtime.loop.tasks.subtask import do_subtask
from nca.runtime.service import Service
from nca.runtime.settings import Settings

# One that dies starts again from its journal, and so repeats nothing silently.
RESTARTS = 2


async def delegate(service: Service, user: str, claim: Claim, part: int) -> None:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    # Tool servers that are commands run where the user started the task.
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    remote: Any = ray.remote(max_calls=1)(_sub_agent)
    options = remote.options(num_cpus=0, max_retries=RESTARTS, scheduling_strategy=here)
    working = options.remote(service.settings, user, claim, part)
    try:
        await working
    except asyncio.CancelledError:
        ray.cancel(working, force=True)
        raise
    except ray.exceptions.RayError as error:
        if isinstance(cause := getattr(error, "cause", None), NcaError):
            raise cause from None
        raise UnavailableError(
            f"The sub-agent for part {part + 1} died. `nca task --resume {claim.task}` carries on."
        ) from error


def _sub_agent(settings: Settings, user: str, claim: Claim, part: int) -> None:
    async def work() -> None:
        service = Service(settings)
        try:
            await do_subtask(service.loop, user, claim, part, lambda _: None)
        finally:
            await service.close()

    configure_logs(json=True, file=settings.log_file)
    asyncio.run(work())
