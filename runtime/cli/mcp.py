"""`nca mcp`."""

from nca.runtime.cli.options import DEFAULT_USER, Config, DataDir, User, open_memory


def mcp(user: User = DEFAULT_USER, data_dir: DataDir = None, config: Config = None) -> None:
    """Offer one user's memory to an MCP client, on standard input and output."""
    from nca.runtime.gateway.tools import LocalDesk, memory_tools

    with open_memory(user, data_dir, config) as store:
        memory_tools(lambda _: LocalDesk(store)).run()
