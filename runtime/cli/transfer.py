"""`nca import` and `nca export`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nca.runtime.cli.options import AsJson, MemoryOptions, with_options
from nca.runtime.cli.output import counted, plain, print_records

if TYPE_CHECKING:
    from nca.memory_store import ImportReport

STANDARD_STREAM = Path("-")
WORKSPACE_FOLDER = Path("memory")


@with_options
def import_file(
    options: MemoryOptions,
    file: Annotated[Path, typer.Argument(help="JSON, JSON Lines, ZIP or notes; - for stdin.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    mem0_user: Annotated[
        str | None, typer.Option(metavar="ID", help="Whose part of a Mem0 dump to import.")
    ] = None,
) -> None:
    """Import notes, a MEMORY.md, or an export of ChatGPT, Claude, Mem0 or NCA.

    Exits with 1 if the file is cut off or a record is broken. The good ones are kept.
    """
    from nca.memory_store import IncompleteImportError

    source = sys.stdin.buffer if file == STANDARD_STREAM else file
    try:
        with options.open(create=True) as memory, _progress_bar() as progress:
            report = memory.import_file(source, progress=progress, mem0_user=mem0_user)
    except IncompleteImportError as error:
        print(error.report.model_dump_json() if as_json else _summary(error.report))
        raise
    print(report.model_dump_json() if as_json else _summary(report))
    for problem in (*report.warnings, *report.problems):
        print(f"nca: {plain(problem)}", file=sys.stderr)
    if unnamed := report.broken - len(report.problems):
        print(f"nca: and {unnamed:,} more broken.", file=sys.stderr)
    if not report.complete:
        raise typer.Exit(1)


@with_options
def imports(options: MemoryOptions, as_json: AsJson = False) -> None:
    """List the imports that `nca forget --import` can undo: id, day, messages and format."""
    with options.open() as memory:
        found = memory.imports()
    if as_json:
        print_records("imports", found)
        return
    for one in found:
        print(f"{one.id}  {one.at.astimezone().date()}  {one.messages:>7,}  {one.format}")


@with_options
def export(
    options: MemoryOptions,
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
) -> None:
    """Write out a user's memory."""
    from nca.memory_store.errors import InvalidInputError

    is_workspace = format == "workspace"
    output = output or (WORKSPACE_FOLDER if is_workspace else STANDARD_STREAM)
    if is_workspace and output == STANDARD_STREAM and sys.stdout.isatty():
        raise InvalidInputError("That would print a ZIP. Redirect it, or name a folder with -o.")
    with options.open() as memory:
        memory.export(sys.stdout.buffer if output == STANDARD_STREAM else output, format=format)
    sys.stdout.flush()
    if is_workspace and output != STANDARD_STREAM:
        note = "It is for reading: --format jsonl is the lossless copy."
        print(f"Wrote {plain(str(output))}. {note}", file=sys.stderr)


def _summary(report: "ImportReport") -> str:
    skipped = sum(report.skipped.values())
    read = f"{counted(report.total, 'message', 'messages')} read, format {report.format}"
    lines = [
        f"{report.stored:,} stored, {report.known:,} already known, {skipped:,} skipped. "
        + (f"{read}." if report.complete else f"Incomplete: {read}.")
    ]
    lines += [f"  {count:,} skipped: {reason}" for reason, count in report.skipped.items()]
    for reason, count in report.skipped_records.items():
        lines.append(f"Also left out {counted(count, 'record', 'records')}: {reason}.")
    if report.replaced:
        replaced = counted(report.replaced, "earlier message", "earlier messages")
        lines.append(f"Replaced {replaced} that this export no longer shows.")
    if report.removed:
        deleted = counted(report.removed, "deleted line", "deleted lines")
        lines.append(f"Removed what stood on {deleted}.")
    if report.pending:
        lines.append(
            f"The encoder failed on {counted(report.pending, 'message', 'messages')}. "
            "Search by words works now, and encoding is tried again later."
        )
    if report.stored or report.replaced or report.removed:
        lines.append(f"To undo: nca forget --import {report.id}")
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
