"""Which card each model gets, and how much of its memory."""

from collections.abc import Sequence
from typing import Literal

from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.memory_store.records import Record
from nca.runtime.models.chat import ModelRole
from nca.runtime.models.gpu.nvml import VISIBLE, Gpu

GIB = 2**30
# Activations and CUDA graphs, at the batch sizes that the servers are started with.
WORKING = int(1.2 * GIB)
# A process's CUDA context, which vLLM does not count against its share.
CONTEXT = int(0.4 * GIB)
# What vLLM leaves free on a card, whatever its share.
MARGIN = GIB
# Room past the first window keeps other conversations' prefixes, with diminishing returns.
MOST_WINDOWS = 4

Slot = Literal["gpu0", "gpu1"]
SLOT_OF: dict[ModelRole, Slot] = {"light": "gpu0", "reasoner": "gpu1"}

_SMALLER = {
    "reasoner": "a smaller model (NCA_MODEL) or window (NCA_MODEL_WINDOW)",
    "light": "a smaller light model (NCA_LIGHT__NAME) or window (NCA_LIGHT__WINDOW)",
}


class Demand(Record):
    """In bytes. `cache` holds one window, and `fixed` is a share that the user has set."""

    role: ModelRole
    name: str
    window: int
    weights: int
    cache: int
    fixed: int | None = None

    @property
    def least(self) -> int:
        return self.fixed or self.weights + self.cache + WORKING

    def __str__(self) -> str:
        if self.fixed:
            return f"{self.name} is given {gib(self.fixed)} GiB and takes {gib(CONTEXT)} to start"
        return (
            f"{self.name} takes {gib(self.weights)} GiB for its weights, {gib(self.cache)} for a "
            f"window of {self.window:,} tokens and {gib(WORKING + CONTEXT)} to run"
        )


class Share(Record):
    demand: Demand
    gpu: Gpu
    size: int

    @property
    def fraction(self) -> float:
        return round(self.size / self.gpu.total_bytes, 3)


def gib(size: int) -> str:
    return f"{size / GIB:.1f}"


def cards(devices: Sequence[Gpu]) -> dict[Slot, Gpu]:
    """Of the first two, the larger is the reasoner's, wherever it is plugged in. One is both."""
    if not devices:
        raise UnavailableError(
            f"This profile needs an NVIDIA GPU, and none is visible. Check `nvidia-smi` and "
            f"{VISIBLE}, or use `--config cpu`."
        )
    pair = sorted(devices[:2], key=lambda gpu: round(gpu.total_bytes / GIB))
    return {"gpu0": pair[0], "gpu1": pair[-1]}


def plan(demands: Sequence[Demand], devices: Sequence[Gpu]) -> dict[ModelRole, Share]:
    """Raises, with the figures, if a card has too little memory free."""
    card_in = cards(devices)
    shares: dict[ModelRole, Share] = {}
    for gpu in dict.fromkeys(card_in.values()):
        if here := [demand for demand in demands if card_in[SLOT_OF[demand.role]] == gpu]:
            shares |= {share.demand.role: share for share in _divide(gpu, here)}
    return {demand.role: shares[demand.role] for demand in demands}


def _divide(gpu: Gpu, demands: Sequence[Demand]) -> list[Share]:
    for demand in demands:
        if demand.least <= demand.weights:
            raise InvalidInputError(
                f"{demand.role}.vllm.memory_gib is {gib(demand.least)}, but the weights of "
                f"{demand.name} alone take {gib(demand.weights)} GiB. Raise it or leave it out."
            )
    needed = sum(demand.least + CONTEXT for demand in demands) + MARGIN
    if needed > gpu.free_bytes:
        raise UnavailableError(_shortage(gpu, demands, needed))
    spare = (gpu.free_bytes - needed) // len(demands)
    return [
        Share(demand=d, gpu=gpu, size=d.fixed or d.least + min(spare, (MOST_WINDOWS - 1) * d.cache))
        for d in demands
    ]


def _shortage(gpu: Gpu, demands: Sequence[Demand], needed: int) -> str:
    remedies = [f"choose {_SMALLER[demands[0].role]}"]
    if len(demands) > 1:
        remedies.insert(0, "run one model for both roles with `--config single-gpu`")
    if needed <= gpu.total_bytes:
        remedies.insert(0, "close what else is using it (`nvidia-smi` lists them)")
    return (
        f"GPU {gpu.index} ({gpu.name}) has {gib(gpu.free_bytes)} GiB free of "
        f"{gib(gpu.total_bytes)}, and {gib(needed)} is needed: {'; '.join(map(str, demands))}; "
        f"{gib(MARGIN)} stays free. You can {', or '.join(remedies)}."
    )
