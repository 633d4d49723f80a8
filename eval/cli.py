"""`nca eval`. Its imports are late, since every `nca` command loads this module."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer.models import OptionInfo

from nca.runtime.cli.options import (
    DEFAULT_USER,
    Address,
    Config,
    DataDir,
    MemoryOptions,
    NoModel,
    User,
)

if TYPE_CHECKING:
    from nca.runtime.settings import Settings

app = typer.Typer(no_args_is_help=True, help="Measure recall and answers against baselines.")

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


@app.command()
def ab(
    lives: Annotated[
        list[str] | None,
        typer.Argument(
            help="renske, tunde, paloma (held out), or files and folders of your own.",
            show_default="renske",
        ),
    ] = None,
    out: Folder = Path("reports/ab"),
    arms: Arms = "baselines",
    talk: Talk = None,
    talk_tokens: TalkTokens = 100_000,
    tokens: Tokens = None,
    judge_url: JudgeUrl = None,
    judge_model: JudgeModel = None,
    upkeep_calls: Upkeep = UPKEEP_CALLS,
    seed: Seed = 0,
    workers: Workers = None,
    cache: Cache = None,
    estimate: Estimate = False,
    config: Config = None,
    address: Address = None,
) -> None:
    """NCA's replies against context stuffing, before a blind judge. Run it again to resume."""
    from nca.eval.ab.study import Study
    from nca.eval.datasets.talk import first_tokens
    from nca.eval.jobs.run import Run

    study = Study.of(lives or [], _arms(arms), first_tokens(talk, talk_tokens) if talk else ())
    Run(
        settings=_settings(config, address, tokens),
        out=out,
        cache=cache,
        seed=seed,
        workers=workers,
        upkeep_calls=upkeep_calls,
        judge_url=judge_url,
        judge_model=judge_model,
    ).conduct(study, estimate_only=estimate)


@app.command()
def ablations(
    lives: Annotated[
        list[str] | None,
        typer.Argument(
            help="Lives whose questions' categories name mechanisms.",
            show_default="NCA's own cases",
        ),
    ] = None,
    out: Folder = Path("reports/ablations"),
    talk: Talk = None,
    talk_tokens: TalkTokens = 30_000,
    tokens: Tokens = 1500,
    judge_url: JudgeUrl = None,
    judge_model: JudgeModel = None,
    upkeep_calls: Upkeep = UPKEEP_CALLS,
    seed: Seed = 0,
    workers: Workers = None,
    cache: Cache = None,
    estimate: Estimate = False,
    config: Config = None,
    address: Address = None,
) -> None:
    """What each mechanism adds, on the cases that it exists for. Run it again to resume."""
    from nca.eval.ab.ablations import CASES, Ablations
    from nca.eval.ab.study import Study
    from nca.eval.datasets.talk import first_tokens
    from nca.eval.jobs.run import Run

    cases = Study.of(lives or [str(CASES)], (), first_tokens(talk, talk_tokens) if talk else ())
    Run(
        settings=_settings(config, address, tokens),
        out=out,
        cache=cache,
        seed=seed,
        workers=workers,
        upkeep_calls=upkeep_calls,
        judge_url=judge_url,
        judge_model=judge_model,
    ).conduct(Ablations.of(cases.histories), estimate_only=estimate)


@app.command()
def questions(
    to: Annotated[Path, typer.Argument(help="The file to write, for `nca eval ab`.")],
    lives: Annotated[
        list[str] | None,
        typer.Option("--life", help="Ask about this life in place of a user's memory."),
    ] = None,
    count: Annotated[int, typer.Option(min=1, max=500, help="Questions for each history.")] = 24,
    seed: Seed = 0,
    user: User = DEFAULT_USER,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Have the model write questions on your own history. The file holds all of that history."""
    from nca.eval.ab.questions import history_of, write_file
    from nca.eval.datasets.files import load_lives

    if lives:
        histories = load_lives(lives)
    else:
        with MemoryOptions(data_dir, config, user).open() as memory:
            histories = [history_of(memory, user)]
    written = write_file(to, histories, _settings(config), count=count, seed=seed)
    print(f"Wrote {written} questions. Ask them with: nca eval ab {to}")


@app.command()
def qa(
    file: Annotated[
        Path, typer.Argument(help="A LoCoMo or LongMemEval file, or your own; .json or .json.gz.")
    ],
    out: Folder = Path("reports/qa"),
    sample: Annotated[
        int | None, typer.Option(min=1, help="Ask so many questions, stratified by category.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Use only the first so many histories.")
    ] = None,
    answerable: Annotated[
        bool, typer.Option("--answerable", help="Ask only questions that have an answer.")
    ] = False,
    audit: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="An audit of LoCoMo: skip what it finds wrongly answered."
        ),
    ] = None,
    arms: Arms = "baselines",
    judge_url: JudgeUrl = None,
    judge_model: JudgeModel = None,
    upkeep_calls: Upkeep = UPKEEP_CALLS,
    seed: Seed = 0,
    workers: Workers = None,
    cache: Cache = None,
    estimate: Estimate = False,
    config: Config = None,
    address: Address = None,
) -> None:
    """How well each arm answers a benchmark's questions. Run it again to resume."""
    from nca.eval.jobs.run import Run
    from nca.eval.qa.study import Study

    study = Study.of(
        file, _arms(arms), limit=limit, sample=sample, seed=seed, answerable=answerable, audit=audit
    )
    Run(
        settings=_settings(config, address),
        out=out,
        cache=cache,
        seed=seed,
        workers=workers,
        upkeep_calls=upkeep_calls,
        judge_url=judge_url,
        judge_model=judge_model,
    ).conduct(study, estimate_only=estimate)


@app.command()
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

    conduct(_settings(config), out, cache, scripted_only=scripted)


def _data(help: str) -> OptionInfo:
    option: OptionInfo = typer.Option(metavar="FILE", help=help, show_default=False)
    return option


@app.command()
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


@app.command()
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


@app.command()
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

    settings = _settings(config).memory
    if out:
        prepare(out)
    report = evaluate(
        file, settings, limit=limit, ablate=ablate, cross_validate=cross_validate, cache=cache
    )
    if out:
        write(report, out)
    show(report)


def _arms(names: str) -> tuple[str, ...]:
    """A user's own arm is loaded now, so that a mistake in it costs nothing."""
    from nca.eval.arms import own
    from nca.eval.arms.records import arm_named, chosen_arms

    for name in (arms := chosen_arms(names)):
        if isinstance(file := arm_named(name).source, Path):
            own.functions(file)
    return arms


def _settings(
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
