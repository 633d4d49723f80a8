"""`nca backup` and `nca restore`."""

import typer

app = typer.Typer()
