"""`nca doctor`."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from nca.runtime.cli.options import (
    RuntimeOptions,
    with_options,
)

if TYPE_CHECKING:
    from nca.runtime.doctor.finding import Finding

_MARKS = {"ok": "[green]ok[/]", "note": "[yellow]note[/]", "problem": "[red]problem[/]"}
_COLUMNS = (len("problem"), len("data folder"))


@with_options
def doctor(
    options: RuntimeOptions,
    start: Annotated[
        bool, typer.Option("--start", help="Then start NCA, and try its models and GPUs.")
    ] = False,
) -> None:
    """Check the settings, the disk, Redis and GPUs, and call the models. Only --start downloads."""
    from nca.runtime.doctor.diagnosis import diagnose

    settings = options.settings
    _report(diagnose(settings))
    if start:
        from nca.runtime.doctor.trial import trial
        from nca.runtime.launch import bridged

        print("Starting NCA. Loading a model can take minutes.", file=sys.stderr)
        with bridged(settings) as (service, bridge):
            _report(bridge.iterate(trial(service)))


def _report(findings: Iterable["Finding"]) -> None:
    """Prints each as it comes, then exits with the first problem, if there is one."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console, problems = Console(highlight=False), []
    for finding in findings:
        row = Table.grid(padding=(0, 2))
        for width in (*_COLUMNS, None):
            row.add_column(width=width, overflow="fold")
        row.add_row(_MARKS[finding.level], finding.subject, Text(finding.detail))
        console.print(row)
        if finding.level == "problem":
            problems.append(finding.detail)
    if problems:
        raise SystemExit(f"nca: {problems[0]}")
