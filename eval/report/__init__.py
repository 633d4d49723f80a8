"""Results as tables, shown in the terminal and written as report.json and report.html."""

from nca.eval.report.output import prepare, show, write
from nca.eval.report.records import Column, Exhibit, Plot, Report, Section, Table

__all__ = ["Column", "Exhibit", "Plot", "Report", "Section", "Table", "prepare", "show", "write"]
