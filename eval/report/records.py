"""What a report holds."""

import os
import platform
from datetime import datetime
from typing import Any, Self

from pydantic import Field, model_validator

from nca.configs import release
from nca.memory_store.clock import system_clock
from nca.memory_store.records import Record

Cell = bool | int | float | str | None


class Table(Record):
    """The first column names each row. Floats are shown to `decimals` places, and kept whole."""

    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    title: str = ""
    decimals: int = 3

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError("every row needs one cell for each column")
        return self

    def shown(self) -> list[list[str]]:
        return [[self._shown(cell) for cell in row] for row in self.rows]

    def _shown(self, cell: Cell) -> str:
        match cell:
            case None:
                return ""
            case bool():
                return "yes" if cell else "no"
            case int():
                return f"{cell:,}"
            case float():
                return f"{cell:,.{self.decimals}f}"
        return cell


class Plot(Record):
    """Each series' points, joined in order. `x` is drawn on a log scale, and `y` from 0."""

    title: str
    x: str
    y: str
    series: dict[str, tuple[tuple[float, float], ...]]


class Column(Record):
    text: str
    remark: str
    prompt: str = ""


class Exhibit(Record):
    """Texts to read side by side, by heading."""

    title: str
    caption: str
    columns: dict[str, Column]


class Section(Record):
    """Plots and exhibits are for the HTML page alone."""

    title: str
    tables: tuple[Table, ...] = ()
    method: str = ""
    plots: tuple[Plot, ...] = ()
    exhibits: tuple[Exhibit, ...] = Field(default=(), exclude=True)


def _machine() -> str:
    system = f"{platform.system()} {platform.machine()}"
    return f"{system}, {os.cpu_count()} cores, Python {platform.python_version()}"


class Report(Record):
    """The keys of `data` go at the top level of report.json, for programs to read."""

    title: str
    sections: tuple[Section, ...]
    # What a reader must know before any figure.
    notices: tuple[str, ...] = ()
    data: dict[str, Any] = Field(default_factory=dict)
    created_at: datetime = Field(default_factory=system_clock)
    version: str = Field(default_factory=release)
    machine: str = Field(default_factory=_machine)
