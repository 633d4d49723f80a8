"""The commands that manage a runtime on a Ray cluster."""

import typer

app = typer.Typer()
