"""The commands that measure the memory and the mind around it, one part at a time."""

from pathlib import Path
from typing import Annotated

import typer
from typer.models import OptionInfo

from nca.eval.cli.options import Cache, Folder, JudgeUrl, Out, study_settings
from nca.runtime.cli.options import Config, NoModel


def _data(help: str) -> OptionInfo:
    option: OptionInfo = typer.Option(metavar="FILE", help=help, show_default=False)
    return option


def layers(
    out: Folder = Path("reports/layers"),
    scripted: Annotated[
        bool, typer.Option("--scripted", help="Run only the scripted model, in a few seconds.")
    ] = False,
    cache: Cache = None,
    config: Config = None,
) -> None:
    """20 tasks over the 28 layers, then 15 recall questions. Run it again to resume."""
    from nca.eval.layers.study import conduct

    conduct(study_settings(config), out, cache, scripted_only=scripted)


def context(
    lives: Annotated[
        list[Path] | None, _data("A life with `unasked` requests, or a folder of them.")
    ] = None,
    locomo: Annotated[Path | None, _data("A LoCoMo file, or questions of your own.")] = None,
    talk: Annotated[
        Path | None, _data("LongMemEval S: the talk to hide remarks and preferences in.")
    ] = None,
    prefeval: Annotated[Path | None, _data("PrefEval's preferences, by topic.")] = None,
    remarks: Annotated[Path | None, _data("Remarks of your own, in place of NCA's 25.")] = None,
    read: Annotated[
        bool, typer.Option("--read", help="Have the configured model read each history first.")
    ] = False,
    tokens: Annotated[
        list[int] | None,
        typer.Option(
            min=0, help="A budget for memory. Repeat it for several.", show_default="8000"
        ),
    ] = None,
    sets: Annotated[int, typer.Option(min=1, help="Sets of preferences, one of each topic.")] = 5,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Use only LoCoMo's first so many histories.")
    ] = None,
    sample: Annotated[
        int | None, typer.Option(min=1, help="Send at most so many requests of each kind.")
    ] = None,
    out: Folder = Path("reports/context"),
    cache: Cache = None,
    config: Config = None,
) -> None:
    """How much of what matters reaches the prompt, asked for or not. Run it again to resume."""
    from nca.eval.context import rows
    from nca.eval.context.study import evaluate
    from nca.eval.report import prepare, show, write
    from nca.memory_store.errors import InvalidInputError
    from nca.runtime.configuration import load_settings

    if not talk and (prefeval or remarks or not (lives or locomo)):
        raise InvalidInputError(
            "Give --lives, --locomo or --talk. Preferences and remarks need --talk to be hidden in."
        )
    settings, unrelated = load_settings(config), rows.unrelated_talk(talk) if talk else ()
    chosen = [
        rows.lives(lives) if lives else None,
        rows.preferences(prefeval, unrelated, sets) if prefeval else None,
        rows.locomo(locomo, limit) if locomo else None,
        rows.remarks(remarks, unrelated) if talk else None,
    ]
    prepare(out)
    prepare(cache := cache or out / "cache")
    budgets = tokens or [settings.context.served.memory]
    report = evaluate(
        list(filter(None, chosen)), settings, cache, budgets=budgets, read=read, sample=sample
    )
    write(report, out)
    show(report)


def subminds(
    talk: Annotated[
        Path | None, _data("LongMemEval S, or histories of your own: more ordinary talk.")
    ] = None,
    tuning: Annotated[
        bool, typer.Option("--tuning", help="Play the half that thresholds are set on.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Have the configured light model check each lead.")
    ] = False,
    out: Out = None,
    cache: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep vectors here for the next run.")
    ] = None,
    config: Config = None,
) -> None:
    """How often each submind speaks when it should, and in ordinary talk, and at what cost."""
    from nca.eval.report import prepare, show, write
    from nca.eval.subminds.evaluation import cases_of, evaluate
    from nca.runtime.configuration import load_settings

    settings, cases = load_settings(config), cases_of("tuning" if tuning else "held_out", talk)
    if out:
        prepare(out)
    report = evaluate(cases, settings, with_model=check, cache=cache)
    if out:
        write(report, out)
    show(report)


def facts(
    lives: Annotated[
        list[Path], typer.Argument(help="Lives with `facts`, `stale` and `untrue`, or a folder.")
    ],
    no_model: NoModel = False,
    newest_first: Annotated[
        bool, typer.Option("--newest-first", help="Read as a large import is read.")
    ] = False,
    judge_url: JudgeUrl = None,
    judge_model: Annotated[str | None, typer.Option(help="The judge's name.")] = None,
    out: Folder = Path("reports/facts"),
    cache: Cache = None,
    config: Config = None,
) -> None:
    """What the memory knows of a life, and what it wrongly believes. Run it again to resume."""
    from nca.eval.facts.lives import load_lives
    from nca.eval.facts.study import evaluate
    from nca.eval.jobs.run import judge_settings
    from nca.eval.report import prepare, show, write
    from nca.runtime.configuration import load_settings

    settings, chosen = load_settings(config), load_lives(lives)
    judge = judge_settings(settings.reasoner, judge_url, judge_model)
    prepare(out)
    prepare(cache := cache or out / "cache")
    report = evaluate(
        chosen, settings, cache, read=not no_model, newest_first=newest_first, judge=judge
    )
    write(report, out)
    show(report)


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

    settings = study_settings(config).memory
    if out:
        prepare(out)
    report = evaluate(
        file, settings, limit=limit, ablate=ablate, cross_validate=cross_validate, cache=cache
    )
    if out:
        write(report, out)
    show(report)
