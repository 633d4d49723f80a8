"""Which GPU each actor sits on.

Ray's own `num_gpus` cannot ask for a particular card. So a node declares the custom resources
`gpu0` and `gpu1`, actors hold parts of them, and each finds its card on the node where it lands.
"""

import json
from typing import Any

from nca.memory_store.errors import UnavailableError
from nca.runtime.models.gpu.nvml import confine_to, gpus
from nca.runtime.models.gpu.plan import SLOT_OF, Slot, cards
from nca.runtime.settings import Settings

_DECLARED: dict[str, float] = {"gpu0": 1, "gpu1": 1}
# The reasoner actor holds these for its servers, so a second one needs a node of its own.
_HELD_FOR = {"reasoner": 1.0, "light": 0.5}
_HELD_BY_OTHERS = 0.001
_BESIDE_THE_LIGHT_MODEL = ("perception", "memory", "submind")


def node_resources(settings: Settings) -> dict[str, float]:
    """The custom resources that a private Ray's one node declares."""
    return dict(_DECLARED) if settings.gpu_models else {}


def held_by(name: str, settings: Settings) -> dict[Slot, float]:
    """What the actor of this name holds. It is pinned to the first."""
    kind = name.partition(":")[0]
    if kind == "reasoner":
        return {SLOT_OF[role]: _HELD_FOR[role] for role in settings.gpu_models}
    if settings.gpu_models and kind in _BESIDE_THE_LIGHT_MODEL:
        return {"gpu0": _HELD_BY_OTHERS}
    return {}


def actor_options(name: str, settings: Settings) -> dict[str, Any]:
    """Ray's options that pin the actor of this name."""
    if not (held := held_by(name, settings)):
        return {}
    # `worker_process_setup_hook` is honoured only for a whole job. This is what it sets.
    from ray._private.ray_constants import WORKER_PROCESS_SETUP_HOOK_ENV_VAR

    _check_declared(name, held)
    hook = {"gpu0": pin_to_gpu0, "gpu1": pin_to_gpu1}[next(iter(held))]
    variables = {WORKER_PROCESS_SETUP_HOOK_ENV_VAR: f"{hook.__module__}.{hook.__name__}"}
    return {"resources": held, "runtime_env": {"env_vars": variables}}


def pin_to_gpu0() -> None:
    _pin("gpu0")


def pin_to_gpu1() -> None:
    _pin("gpu1")


def _pin(slot: Slot) -> None:
    """A node with no GPU is left for the reasoner to report: a failure here would be unheard."""
    if devices := gpus():
        confine_to(cards(devices)[slot])


def _check_declared(name: str, held: dict[Slot, float]) -> None:
    """Ray would leave the actor waiting for ever."""
    import ray

    declared = ray.cluster_resources()
    kind, _, number = name.partition(":")
    replicas = int(number) + 1 if kind == "reasoner" and number else 1
    for slot, amount in held.items():
        if (there := declared.get(slot, 0)) < amount * replicas:
            raise UnavailableError(
                f"There is no GPU for {name}: Ray has {there:g} of the resource `{slot}`, and "
                f"{amount * replicas:g} is needed. Each reasoner needs a node of its own, started "
                f"with `ray start --resources '{json.dumps(_DECLARED)}'`."
            )
