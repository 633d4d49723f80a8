"""`nca mcp`."""

from typing import Annotated

import typer

from nca.runtime.cli.options import DEFAULT_USER, Config, DataDir, User, open_memory


def mcp(
    user: User = DEFAULT_USER,
    scope: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE", help="Keep to the memories with this metadata, as in project=shop."
        ),
    ] = None,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Offer one user's memory to an MCP client, on standard input and output."""
    from nca.memory_store.metadata import from_pairs
    from nca.runtime.configuration import load_settings
    from nca.runtime.gateway.tools import LocalDesk, memory_tools

    metadata = from_pairs(scope or ())
    settings = load_settings(config, data_dir=data_dir)
    with open_memory(user, data_dir, config) as store:
        memory_tools(lambda _: LocalDesk(store, settings, user, metadata)).run()
