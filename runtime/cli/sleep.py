"""`nca sleep`."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from nca.runtime.cli.options import (
    AsJson,
    MemoryOptions,
    NoModel,
    with_options,
)
from nca.runtime.cli.output import counted, one_line

if TYPE_CHECKING:
    from nca.memory_store.knowledge.reading.backlog import Estimate
    from nca.memory_store.knowledge.sleep.steps import SleepReport
    from nca.memory_store.memory import Memory
    from nca.runtime.cli.light_model import LightModel

SHOWN = 5
CALLS_PER_PROGRESS_LINE = 5
LINE_CHARACTERS = 200


class Depth(StrEnum):
    LIGHT = "light"
    DEEP = "deep"
    FULL = "full"


@with_options
def sleep(
    options: MemoryOptions,
    depth: Annotated[
        Depth | None, typer.Option(help="How far back to look.", show_default="the deepest due")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Read all that is unread, after showing what it takes.")
    ] = False,
    no_model: NoModel = False,
    calls: Annotated[
        int | None, typer.Option(min=0, help="The most model calls.", show_default="by depth")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Read what is unread into facts, and renew the themes, the story so far and the portrait.

    Stop it at any time: the next sleep takes up what is left.
    """
    from nca.memory_store.clock import system_clock
    from nca.memory_store.errors import InvalidInputError
    from nca.memory_store.knowledge.calls import default_profile
    from nca.memory_store.knowledge.sleep import run
    from nca.memory_store.knowledge.sleep.cycle import DEPTHS

    if everything and (no_model or calls is not None):
        raise InvalidInputError("--all reads with the model and no limit. Give it alone.")

    async def work(memory: "Memory", light: "LightModel | None") -> "SleepReport":
        with _progress() as progress:
            return await run.sleep(
                memory.sleeping,
                light,
                system_clock(),
                depth=next((name for name in DEPTHS if name == depth), None),
                calls=calls,
                everything=everything,
                profile=light.profile if light else default_profile,
                announce=_announce,
                progress=progress,
            )

    report = options.run(work, no_model=no_model)
    print(json.dumps(report.model_dump(mode="json")) if as_json else _summary(report))
    if report.model_error:
        print(
            f"nca: {report.failed_calls} of {counted(report.model_calls, 'call', 'calls')} to the "
            f"model failed. {one_line(report.model_error, 2 * LINE_CHARACTERS)} Nothing is lost: "
            "the next sleep asks again.",
            file=sys.stderr,
        )


def _announce(cost: "Estimate") -> None:
    if cost.messages:
        print(
            f"{counted(cost.messages, 'unread message', 'unread messages')}: about "
            f"{counted(cost.calls, 'call', 'calls')} to read them all, with {cost.prompt_tokens:,} "
            f"tokens in and {cost.completion_tokens:,} out.",
            file=sys.stderr,
        )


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
    if report.at_limit and report.unread:
        unread = counted(report.unread, "message is", "messages are")
        lines += ["", f"It stopped at its limit of calls, and {unread} unread. --all reads them."]
    return "\n".join(lines)


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    """Plain lines, which mix well with a download's own bar and with a log file."""

    def show(made: int, most: int) -> None:
        if sys.stderr.isatty():
            print(f"\rModel calls: {made} of about {most}", end="", file=sys.stderr, flush=True)
        elif made and not made % CALLS_PER_PROGRESS_LINE:
            print(f"Model calls: {made} of about {most}", file=sys.stderr)

    try:
        yield show
    finally:
        if sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr)
