"""`nca chat`."""

from typing import Annotated

import typer

from nca.runtime.cli.options import (
    UserRuntimeOptions,
    with_options,
)


@with_options
def chat(
    options: UserRuntimeOptions,
    conversation: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Carry on a conversation.", show_default="a new one"),
    ] = None,
) -> None:
    """Talk with an assistant that remembers. Piped input is one turn a line."""
    from nca.runtime.cli.terminal.session import run_chat

    if not run_chat(options.settings, options.user, conversation):
        raise typer.Exit(1)
