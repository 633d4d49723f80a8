"""`nca mcp`."""

from nca.runtime.cli.options import DEFAULT_USER, Config, DataDir, User, open_memory


def mcp(user: User = DEFAULT_USER, data_dir: DataDir = None, config: Config = None) -> None:
    """Offer one user's memory to an MCP client, on standard input and output."""
    from nca.runtime.configuration import load_settings
    from nca.runtime.gateway.tools import LocalDesk, memory_tools

    settings = load_settings(config, data_dir=data_dir)
    with open_memory(user, data_dir, config) as store:
        memory_tools(lambda _: LocalDesk(store, settings, user)).run()
