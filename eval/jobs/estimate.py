"""What a run costs. The estimate comes before anything is downloaded or called."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from genai_prices import Usage, calc_price

from nca.eval.jobs.calls import Spend
from nca.eval.jobs.lab import Lab
from nca.eval.jobs.pool import workers_for
from nca.eval.report import Report, Section, Table
from nca.runtime.models.embedded.weights import cached_gguf

# Tokens read and written in a second. The default model's on two cores, and a guess for a server.
EMBEDDED_RATES = (27, 5)
SERVED_RATES = (3000, 50)
# On a processor, both rates fall in step with the size of the weights.
DEFAULT_WEIGHTS_BYTES = 1.8e9


class Cost(NamedTuple):
    """`shared` is the part of `read` that a prefix cache already holds."""

    calls: int
    read: int
    written: int
    shared: int = 0

    @classmethod
    def of(cls, costs: Sequence["Cost"]) -> "Cost":
        return cls(*map(sum, zip(cls(0, 0, 0), *costs, strict=True)))


def estimate(stages: Sequence[tuple[str, Lab, Cost]], workers: int | None) -> Report:
    rows = [
        (name, cost.calls, cost.read, cost.written, _seconds(lab, cost, workers) / 60)
        for name, lab, cost in stages
    ]
    total = ("total", *(sum(column) for column in list(zip(*rows, strict=True))[1:]))
    table = Table(
        columns=("stage", "model calls", "prompt tokens", "completion tokens", "minutes"),
        rows=(*rows, total),
        decimals=1,
    )
    lab = stages[0][1]
    reads, writes = _rates(lab)
    method = (
        f"Rough, and with nothing cached. It assumes that {lab.settings.reasoner.label} reads "
        f"{reads:,.0f} and writes {writes:,.0f} tokens a second, and leaves out encoding."
    )
    return Report(
        title="Estimate", sections=(Section(title="Cost", tables=(table,), method=method),)
    )


def price(lab: Lab, spend: Spend) -> float | None:
    """In US cents. The provider's rate for long prompts goes by the mean call."""
    url, calls = lab.settings.reasoner.url, max(1, spend.calls)
    usage = Usage(
        input_tokens=spend.prompt_tokens // calls, output_tokens=spend.completion_tokens // calls
    )
    with suppress(LookupError):
        if url:
            return (
                100
                * calls
                * float(calc_price(usage, lab.card.name, provider_api_url=url).total_price)
            )
    return None


def _seconds(lab: Lab, cost: Cost, workers: int | None) -> float:
    reads, writes = _rates(lab)
    at_once = 1 if lab.card.embedded else workers_for(lab, workers)
    return ((cost.read - cost.shared) / reads + cost.written / writes) / at_once


def _rates(lab: Lab) -> tuple[float, float]:
    if not lab.card.embedded:
        return SERVED_RATES
    weights = cached_gguf(lab.card.name)
    scale = DEFAULT_WEIGHTS_BYTES / max(1, weights.stat().st_size) if weights else 1
    return scale * EMBEDDED_RATES[0], scale * EMBEDDED_RATES[1]
