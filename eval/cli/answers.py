"""The commands that compare answers."""

from pathlib import Path
from typing import Annotated

import typer

from nca.eval.cli.options import (
    Arms,
    Folder,
    Seed,
    StudyOptions,
    Talk,
    TalkTokens,
    Tokens,
    study_settings,
)
from nca.runtime.cli.options import DEFAULT_USER, Config, DataDir, MemoryOptions, User, with_options


@with_options
def ab(
    options: StudyOptions,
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
) -> None:
    """NCA's replies against context stuffing, before a blind judge. Run it again to resume."""
    from nca.eval.ab.study import Study
    from nca.eval.datasets.talk import first_tokens

    study = Study.of(lives or [], _arms(arms), first_tokens(talk, talk_tokens) if talk else ())
    options.conduct(study, out, tokens)


@with_options
def ablations(
    options: StudyOptions,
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
) -> None:
    """What each mechanism adds, on the cases that it exists for. Run it again to resume."""
    from nca.eval.ab.ablations import CASES, Ablations
    from nca.eval.ab.study import Study
    from nca.eval.datasets.talk import first_tokens

    cases = Study.of(lives or [str(CASES)], (), first_tokens(talk, talk_tokens) if talk else ())
    options.conduct(Ablations.of(cases.histories), out, tokens)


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
    written = write_file(to, histories, study_settings(config), count=count, seed=seed)
    print(f"Wrote {written} questions. Ask them with: nca eval ab {to}")


@with_options
def qa(
    options: StudyOptions,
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
) -> None:
    """How well each arm answers a benchmark's questions. Run it again to resume."""
    from nca.eval.qa.study import Study

    study = Study.of(
        file,
        _arms(arms),
        limit=limit,
        sample=sample,
        seed=options.seed,
        answerable=answerable,
        audit=audit,
    )
    options.conduct(study, out)


def _arms(names: str) -> tuple[str, ...]:
    """A user's own arm is loaded now, so that a mistake in it costs nothing."""
    from nca.eval.arms import own
    from nca.eval.arms.records import arm_named, chosen_arms

    for name in (arms := chosen_arms(names)):
        if isinstance(file := arm_named(name).source, Path):
            own.functions(file)
    return arms
