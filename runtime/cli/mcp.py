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
    from functools import partial

    from nca.memory_store.async_store import AsyncMemoryStore
    from nca.memory_store.metadata import from_pairs
    from nca.memory_store.storage.paths import user_key
    from nca.runtime.cluster.bus.purging import purging_cues
    from nca.runtime.configuration import load_settings
    from nca.runtime.gateway.tools import Connection, memory_tools

    metadata = from_pairs(scope or ())
    settings = load_settings(config, data_dir=data_dir)
    with open_memory(user, data_dir, config) as store:
        # At once, and not only when the client leaves.
        erasing = partial(purging_cues, store, user_key(user), settings)
        client = Connection(AsyncMemoryStore(store), metadata, erasing)
        memory_tools(lambda _: client).run()
