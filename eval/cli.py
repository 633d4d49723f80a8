"""`nca eval`. Its imports are late, since every `nca` command loads this module."""

from pathlib import Path
from typing import Annotated

import typer

from nca.runtime.cli.options import Config

app = typer.Typer(no_args_is_help=True, help="Measure memory on public data.")

Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Write report.json and report.html here.", show_default=False),
]


@app.command()
def retrieval(
    file: Annotated[Path, typer.Argument(help="A LoCoMo or LongMemEval file, .json or .json.gz.")],
    out: Out = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Use only the first so many histories.")
    ] = None,
    ablate: Annotated[bool, typer.Option(help="Also run with each signal switched off.")] = True,
    cross_validate: Annotated[
        bool,
        typer.Option("--cross-validate", help="Refit the weights, and test on held-out histories."),
    ] = False,
    cache: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep vectors here for the next run.")
    ] = None,
    config: Config = None,
) -> None:
    """How much of each question's evidence recall finds, beside plain retrieval."""
    from nca.eval.report import prepare, show, write
    from nca.eval.retrieval.evaluation import evaluate
    from nca.runtime.configuration import load_settings

    settings = load_settings(config).memory
    if out:
        prepare(out)
    report = evaluate(
        file, settings, limit=limit, ablate=ablate, cross_validate=cross_validate, cache=cache
    )
    if out:
        write(report, out)
    show(report)
