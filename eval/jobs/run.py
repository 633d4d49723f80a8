"""A study from its estimate to its report."""

import os
import sys
from pathlib import Path
from typing import Protocol

from pydantic import ValidationError

from nca.eval.jobs.estimate import Cost, estimate
from nca.eval.jobs.lab import Lab
from nca.eval.jobs.pool import Pool, launched
from nca.eval.report import Report, prepare, show, write
from nca.memory_store.errors import InvalidInputError, UnavailableError, explain
from nca.memory_store.records import Record
from nca.runtime.settings import ModelSettings, Settings


class Study(Protocol):
    """`judge` is None unless one was named."""

    def costs(self, lab: Lab, judge: Lab | None) -> list[tuple[str, Lab, Cost]]: ...

    def report(self, pool: Pool, judge: Lab | None, out: Path) -> Report: ...


class Run(Record):
    settings: Settings
    out: Path
    cache: Path | None
    seed: int
    workers: int | None
    upkeep_calls: int
    judge_url: str | None
    judge_model: str | None

    def conduct(self, study: Study, *, estimate_only: bool) -> None:
        cache = self.cache or self.out / "cache"
        lab = Lab.of(self.settings, cache, seed=self.seed, upkeep_calls=self.upkeep_calls)
        model = judge_settings(self.settings.reasoner, self.judge_url, self.judge_model)
        judge = lab.with_model(model) if model else None
        show(estimate(study.costs(lab, judge), self.workers))
        if estimate_only:
            return
        prepare(self.out)
        # It holds whatever the histories do.
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        prepare(cache)
        with launched(lab, self.workers) as pool:
            report = study.report(pool, judge, self.out)
        write(report, self.out)
        print()
        show(report)
        print(f"Wrote {self.out / 'report.html'}", file=sys.stderr)
        if not report.data["answered"]:
            raise UnavailableError(f"No question was answered. {report.notices[0]}")


def judge_settings(
    reasoner: ModelSettings, judge_url: str | None, judge_model: str | None
) -> ModelSettings | None:
    """The answering model's key goes to its own server alone."""
    if not (judge_url or judge_model):
        return None
    if not (judge_url or reasoner.url):
        raise InvalidInputError("A judge of another name needs a server. Give --judge-url.")
    url = judge_url or reasoner.url
    own_key = reasoner.api_key if url == reasoner.url else None
    try:
        return ModelSettings.model_validate(
            {
                "url": url,
                "name": judge_model,
                "api_key": os.environ.get("NCA_JUDGE_API_KEY") or own_key,
                "window": os.environ.get("NCA_JUDGE_WINDOW") or None,
                "timeout_seconds": reasoner.timeout_seconds,
            }
        )
    except ValidationError as error:
        raise InvalidInputError(f"Bad setting for the judge: {explain(error)}.") from None
