"""`nca task`. Only the report goes to stdout."""

import shlex
import sys
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from nca.runtime.cli.options import (
    UserRuntimeOptions,
    with_options,
)
from nca.runtime.cli.output import one_line, plain

if TYPE_CHECKING:
    from nca.memory_store.agent.records import Progress
    from nca.memory_store.store import MemoryStore
    from nca.runtime.bridge import Bridge
    from nca.runtime.loop.tasks.runner import TaskRunner

HALTED = 3


@with_options
def task(
    options: UserRuntimeOptions,
    goal: Annotated[str | None, typer.Argument(help="What to do.", show_default=False)] = None,
    resume: Annotated[
        str | None, typer.Option(metavar="ID", help="Carry on with this task.", show_default=False)
    ] = None,
    confirm: Annotated[
        bool | None,
        typer.Option(
            "--confirm/--refuse", help="Answer the calls that it has halted on.", show_default=False
        ),
    ] = None,
    listing: Annotated[
        bool, typer.Option("--list", help="Show the tasks, and do nothing.")
    ] = False,
) -> None:
    """Do long work with tools. After a stop or a crash, the same command carries on."""
    from nca.memory_store.errors import InvalidInputError
    from nca.runtime.launch import bridged
    from nca.runtime.loop.tasks.runner import TaskRunner
    from nca.runtime.sub_agents import delegate

    if [goal is not None, resume is not None, listing].count(True) != 1:
        raise InvalidInputError("Give one of a task in quotes, --resume ID and --list.")
    if listing:
        with options.open() as memory:
            _list(memory)
        return
    settings, user = options.settings, options.user
    settings.tools.check_any()
    with bridged(settings) as (service, bridge):
        runner = TaskRunner(service.loop, user, partial(delegate, service), _tell)
        now = bridge.wait(runner.take_up(goal=goal, id=resume))
        _tell(f"Task {now.task.id}{', carrying on' if now.task.subtasks else ''}.")
        now = _to_the_end(runner, bridge, now, confirm)
    if now.report is None:
        given = [f"--{name.replace('_', '-')}={v}" for name, v in asdict(options).items() if v]
        again = shlex.join(["nca", "task", "--resume", now.task.id, *given])
        _tell(f"Answer with `{again} --confirm`, or `--refuse`.")
        raise typer.Exit(HALTED)
    print(plain(now.report) if sys.stdout.isatty() else now.report)
    if now.task.state == "failed":
        raise SystemExit("nca: The task ended on a call that failed, or without a result.")


def _to_the_end(
    runner: "TaskRunner", bridge: "Bridge", now: "Progress", given: bool | None
) -> "Progress":
    """`given` answers only the halts that an earlier run has shown."""
    from nca.runtime.executive.tools.confirmation import explained

    for halt in (halt for halt in now.halts if halt.shown and halt.allowed is None):
        bridge.wait(runner.answer(now, halt, allowed=given))
    while (now := bridge.wait(runner.carry_on(now))).report is None:
        for halt in (halt for halt in now.halts if halt.allowed is None):
            _tell(explained(halt))
            allowed = typer.confirm("Run it?", err=True) if sys.stdin.isatty() else None
            bridge.wait(runner.answer(now, halt, allowed=allowed))
        if not sys.stdin.isatty():
            break
    return now


def _list(memory: "MemoryStore") -> None:
    for one in memory.tasks.every():
        calls = memory.tasks.calls_made(one.task.id)
        state = "halted" if one.halts else one.task.state
        print(f"{one.task.id}  {state:<10}  {calls:>4} calls  {one_line(one.goal.text, 60)}")


def _tell(news: str) -> None:
    print(plain(news), file=sys.stderr, flush=True)
