"""A whole file, from loading to report."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.progress import track

from nca.eval.datasets import History, load
from nca.eval.report import Report
from nca.eval.retrieval import trial, tuning
from nca.eval.retrieval.arms import ablations
from nca.eval.retrieval.summary import summarise
from nca.eval.retrieval.vector_cache import CachedEncoder
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.search.encoder import load_encoder
from nca.memory_store.settings import MemorySettings


def evaluate(
    file: Path,
    settings: MemorySettings,
    *,
    limit: int | None = None,
    ablate: bool = True,
    cross_validate: bool = False,
    cache: Path | None = None,
) -> Report:
    dataset = load(file, limit)
    histories = [history for history in dataset.histories if trial.scored(history)]
    if not histories:
        raise InvalidInputError(f"No question in {file} cites a message as its evidence.")
    if cross_validate and len(histories) < 2:
        raise InvalidInputError("Cross-validation needs at least two histories.")
    ablated = ablations(settings) if ablate else {}
    arms = {trial.NCA: settings} | ablated
    with closing(CachedEncoder(load_encoder(settings.encoder), cache)) as encoder:
        trials = [trial.run(one, arms, encoder) for one in _tracked(histories, "Recalling")]
        report = summarise(dataset, trials, ablated)
        if not cross_validate:
            return report
        samples = [tuning.samples(one, settings, encoder) for one in _tracked(histories, "Fitting")]
    section = tuning.cross_validated(samples, settings.search.weights)
    return report.model_copy(update={"sections": (*report.sections, section)})


def _tracked(histories: Sequence[History], doing: str) -> Iterable[History]:
    return track(histories, doing, console=Console(stderr=True), transient=True)
