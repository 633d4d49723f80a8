"""The options that evaluations share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nca.runtime.cli.options import (
    Address,
    Config,
)

if TYPE_CHECKING:
    from nca.eval.jobs.run import Study
    from nca.runtime.settings import Settings

Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Write report.json and report.html here.", show_default=False),
]
Folder = Annotated[
    Path, typer.Option("--out", metavar="DIR", help="Write report.json and report.html here.")
]
Cache = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Keep calls and memories here.", show_default="OUT/cache"),
]
Arms = Annotated[
    str,
    typer.Option(help="What to compare NCA with: groups, arms or Python files, with commas."),
]
JudgeUrl = Annotated[
    str | None,
    typer.Option(help="The judge's server. Its key is NCA_JUDGE_API_KEY.", show_default=False),
]
JudgeModel = Annotated[
    str | None, typer.Option(help="The judge's name.", show_default="the model that answers")
]
Seed = Annotated[
    int, typer.Option(min=0, max=2**31 - 1, help="Seeds the sample, the model and the intervals.")
]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Jobs at once.", show_default="4 for a server, else 1")
]
Upkeep = Annotated[
    int, typer.Option(min=0, help="Model calls that NCA may spend on a history before it is asked.")
]
Estimate = Annotated[bool, typer.Option("--estimate", help="Show the cost, and stop.")]
Talk = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="LongMemEval S: unrelated talk to hide each life in."),
]
TalkTokens = Annotated[int, typer.Option(min=1, help="How much of that talk.")]
Tokens = Annotated[
    int | None,
    typer.Option(min=0, help="The budget for memory in a prompt.", show_default="as in a chat"),
]

UPKEEP_CALLS = 72


@dataclass(frozen=True)
class StudyOptions:
    """For a study in which a model answers, and may judge."""

    judge_url: JudgeUrl = None
    judge_model: JudgeModel = None
    upkeep_calls: Upkeep = UPKEEP_CALLS
    seed: Seed = 0
    workers: Workers = None
    cache: Cache = None
    estimate: Estimate = False
    config: Config = None
    address: Address = None

    def conduct(self, study: "Study", out: Path, tokens: int | None = None) -> None:
        from nca.eval.jobs.run import Run

        Run(
            settings=study_settings(self.config, self.address, tokens),
            out=out,
            cache=self.cache,
            seed=self.seed,
            workers=self.workers,
            upkeep_calls=self.upkeep_calls,
            judge_url=self.judge_url,
            judge_model=self.judge_model,
        ).conduct(study, estimate_only=self.estimate)


def study_settings(
    config: str | None, address: str | None = None, tokens: int | None = None
) -> "Settings":
    """A data set's days are in UTC, and a result must not depend on the machine's zone."""
    from nca.eval.changes import changed
    from nca.runtime.configuration import load_settings

    settings = load_settings(config, address=address)
    memory = settings.memory.model_copy(update={"timezone": settings.memory.timezone or "UTC"})
    budgets = (
        {} if tokens is None else {"served": {"memory": tokens}, "embedded": {"memory": tokens}}
    )
    context = changed(settings.context, budgets)
    return settings.model_copy(update={"memory": memory, "context": context})
