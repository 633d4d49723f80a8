"""`nca chat`."""

from typing import Annotated

import typer

from nca.runtime.cli.options import DEFAULT_USER, Address, Config, DataDir, User


def chat(
    conversation: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Carry on a conversation.", show_default="a new one"),
    ] = None,
    user: User = DEFAULT_USER,
    data_dir: DataDir = None,
    config: Config = None,
    address: Address = None,
) -> None:
    """Talk with an assistant that remembers. Piped input is one turn a line."""
    from nca.memory_store.storage.paths import user_key
    from nca.runtime.cli.terminal.session import run_chat
    from nca.runtime.configuration import load_settings

    user_key(user)
    if not run_chat(load_settings(config, data_dir=data_dir, address=address), user, conversation):
        raise typer.Exit(1)
