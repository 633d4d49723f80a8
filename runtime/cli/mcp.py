"""`nca mcp`."""

from typing import Annotated

import typer

from nca.runtime.cli.options import (
    MemoryOptions,
    with_options,
)


@with_options
def mcp(
    options: MemoryOptions,
    scope: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE", help="Keep to the memories with this metadata, as in project=shop."
        ),
    ] = None,
) -> None:
    """Offer one user's memory to an MCP client, on standard input and output."""
    from functools import partial

    from nca.memory_store.async_store import AsyncMemoryStore
    from nca.memory_store.metadata import from_pairs
    from nca.runtime.cluster.bus.purging import purging_cues
    from nca.runtime.gateway.mcp_tools import Connection, memory_tools

    metadata = from_pairs(scope or ())
    with options.open(create=True) as store:
        # At once, and not only when the client leaves.
        erasing = partial(purging_cues, store, options.user_key, options.settings)
        client = Connection(AsyncMemoryStore(store), metadata, erasing)
        memory_tools(lambda _: client).run()
