"""`nca sleep`."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from nca.runtime.cli.knowledge import NoModel, on_memory
from nca.runtime.cli.options import DEFAULT_USER, AsJson, Config, DataDir, User
from nca.runtime.cli.plain import counted, one_line

if TYPE_CHECKING:
    from nca.runtime.sleep.whole import SleepReport
    from nca.subminds.contract import Ask, Memory

SHOWN = 5
CALLS_PER_PROGRESS_LINE = 5
LINE_CHARACTERS = 200


class Depth(StrEnum):
    LIGHT = "light"
    DEEP = "deep"
    FULL = "full"


def sleep(
    depth: Annotated[
        Depth | None, typer.Option(help="How far back to look.", show_default="the deepest due")
    ] = None,
    no_model: NoModel = False,
    calls: Annotated[
        int | None, typer.Option(min=0, help="The most model calls.", show_default="by depth")
    ] = None,
    as_json: AsJson = False,
    user: User = DEFAULT_USER,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Turn memories into facts, themes, the story so far and the portrait.

    Stop it at any time: the next sleep takes up what is left.
    """
    from nca.memory_store.clock import system_clock
    from nca.memory_store.sleep.cycle import DEPTHS
    from nca.runtime.sleep import whole

    async def work(memory: "Memory", ask: "Ask | None") -> "SleepReport":
        with _progress() as progress:
            chosen = next((name for name in DEPTHS if name == depth), None)
            now = system_clock()
            return await whole.sleep(memory, ask, now, depth=chosen, calls=calls, progress=progress)

    report = on_memory(user, data_dir, config, work, no_model=no_model)
    print(json.dumps(report.model_dump(mode="json")) if as_json else _summary(report))
    if report.model_error:
        print(
            f"nca: {report.failed_calls} of {counted(report.model_calls, 'call', 'calls')} to the "
            f"model failed. {one_line(report.model_error, 2 * LINE_CHARACTERS)} Themes, story and "
            "portrait were made without it where it failed, and the next sleep asks again.",
            file=sys.stderr,
        )
    elif report.model_calls and not (report.new_facts or report.reworded):
        print("nca: the memories bore out nothing that the model wrote.", file=sys.stderr)


def _summary(report: "SleepReport") -> str:
    calls = counted(report.model_calls, "model call", "model calls")
    lines = [
        f"{report.depth.title()} sleep, {calls}: {counted(report.facts_held, 'fact', 'facts')}, "
        f"{counted(len(report.themes), 'theme', 'themes')}, a story in "
        f"{counted(len(report.story), 'line', 'lines')} and a portrait of about "
        f"{report.portrait_tokens:,} tokens."
    ]
    for title, texts in {
        "New facts": report.new_facts,
        "Themes": [theme.text for theme in report.themes],
        "The story, latest first": [line.text for line in reversed(report.story)],
    }.items():
        if texts:
            lines += [
                "",
                f"{title}:",
                *(f"  {one_line(t, LINE_CHARACTERS)}" for t in texts[:SHOWN]),
            ]
            lines += [f"  and {len(texts) - SHOWN:,} more"] if len(texts) > SHOWN else []
    if report.at_limit:
        lines += ["", "It stopped at its limit of model calls. Sleep again, or raise --calls."]
    return "\n".join(lines)


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    """Plain lines, which mix well with a download's own bar and with a log file."""

    def show(made: int, most: int) -> None:
        if sys.stderr.isatty():
            print(f"\rModel calls: {made} of {most} at most", end="", file=sys.stderr, flush=True)
        elif made and not made % CALLS_PER_PROGRESS_LINE:
            print(f"Model calls: {made} of {most} at most", file=sys.stderr)

    print("Looking for themes and the story so far.", file=sys.stderr)
    try:
        yield show
    finally:
        if sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr)
