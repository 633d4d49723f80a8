"""`nca import` and `nca export`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nca.runtime.cli.options import DEFAULT_USER, Config, DataDir, User, open_memory
from nca.runtime.cli.plain import counted, plain

if TYPE_CHECKING:
    from nca.memory_store import ImportReport

STANDARD_STREAM = Path("-")
WORKSPACE_FOLDER = Path("memory")


def import_file(
    file: Annotated[Path, typer.Argument(help="JSON, JSON Lines, ZIP or Markdown; - for stdin.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the counts as JSON.")] = False,
    user: User = DEFAULT_USER,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Import a MEMORY.md, or an export of ChatGPT, Claude, Mem0 or NCA. The format is detected.

    Exits with 1 if a record was broken. The good ones are kept.
    """
    source = sys.stdin.buffer if file == STANDARD_STREAM else file
    with open_memory(user, data_dir, config) as memory, _progress_bar() as progress:
        report = memory.import_file(source, progress=progress)
    print(report.model_dump_json() if as_json else _summary(report))
    for problem in (*report.warnings, *report.problems):
        print(f"nca: {plain(problem)}", file=sys.stderr)
    if unnamed := report.broken - len(report.problems):
        print(f"nca: and {unnamed:,} more broken.", file=sys.stderr)
    if report.broken:
        raise typer.Exit(1)


def export(
    format: Annotated[
        str,
        typer.Option(
            help="jsonl is lossless; memory-md is a MEMORY.md; workspace is a folder to read."
        ),
    ] = "jsonl",
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A file to write. For workspace, a folder or a .zip.",
            show_default=f"stdout; for workspace, ./{WORKSPACE_FOLDER}",
        ),
    ] = None,
    user: User = DEFAULT_USER,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Write out a user's memory."""
    from nca.memory_store.errors import InvalidInputError

    is_workspace = format == "workspace"
    output = output or (WORKSPACE_FOLDER if is_workspace else STANDARD_STREAM)
    if is_workspace and output == STANDARD_STREAM and sys.stdout.isatty():
        raise InvalidInputError("That would print a ZIP. Redirect it, or name a folder with -o.")
    with open_memory(user, data_dir, config, create=False) as memory:
        memory.export(sys.stdout.buffer if output == STANDARD_STREAM else output, format=format)
    sys.stdout.flush()
    if is_workspace and output != STANDARD_STREAM:
        note = "It is for reading: --format jsonl is the lossless copy."
        print(f"Wrote {plain(str(output))}. {note}", file=sys.stderr)


def _summary(report: "ImportReport") -> str:
    skipped = sum(report.skipped.values())
    lines = [f"{report.stored:,} stored, {report.known:,} already known, {skipped:,} skipped."]
    lines += [f"  {count:,} skipped: {reason}" for reason, count in report.skipped.items()]
    if report.pending:
        lines.append(
            f"The encoder failed on {counted(report.pending, 'message', 'messages')}. "
            "Search by words works now, and encoding is tried again later."
        )
    return "\n".join(lines)


@contextmanager
def _progress_bar() -> Iterator[Callable[[float, int], None]]:
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[messages]:,} messages"))
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Importing", total=1.0, messages=0)
        yield lambda done, messages: bar.update(task, completed=done, messages=messages)
