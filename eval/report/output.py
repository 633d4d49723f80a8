"""A report in the terminal and on disk."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import jinja2
import rich.box
import rich.console
import rich.table

from nca.eval.report.plots import laid_out
from nca.eval.report.records import Report
from nca.memory_store.errors import StorageError


def show(report: Report) -> None:
    console = rich.console.Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, 140)
    console.print(report.title, style="bold")
    for notice in report.notices:
        console.print(notice)
    for section in report.sections:
        if (section.plots or section.exhibits) and not section.tables:
            continue
        console.print(f"\n{section.title}", style="bold")
        for table in section.tables:
            grid = rich.table.Table(title=table.title, title_justify="left", box=rich.box.SIMPLE)
            for number, column in enumerate(table.columns):
                grid.add_column(column, justify="right" if number else "left", overflow="fold")
            for row in table.shown():
                grid.add_row(*row)
            console.print(grid)
        console.print(section.method, style="dim")


def prepare(folder: Path) -> None:
    """Call before a long job, so that a bad folder is found while nothing is lost by it."""
    with _explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def write(report: Report, folder: Path) -> None:
    """report.json, and a report.html that needs no other file."""
    prepare(folder)
    dumped = report.model_dump(mode="json")
    data = dumped.pop("data")
    page = jinja2.Template(
        (files("nca.eval.report") / "report.html").read_text("utf-8"), autoescape=True
    )
    html = page.render(report=report, laid_out=laid_out)
    with _explained(folder):
        (folder / "report.json").write_text(json.dumps(dumped | data, indent=1) + "\n", "utf-8")
        (folder / "report.html").write_text(html, "utf-8")


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"Cannot write a report in {folder}: {error.strerror}.") from error
