"""`nca serve`."""

import logging
import sys
from typing import Annotated

import typer

from nca.runtime.cli.options import (
    RuntimeOptions,
    with_options,
)


@with_options
def serve(
    options: RuntimeOptions,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs a key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
) -> None:
    """Serve the web page, the HTTP and OpenAI-compatible routes, and MCP."""
    from nca.runtime.gateway import server
    from nca.runtime.logs import configure_logs

    settings = options.settings
    configure_logs(logging.INFO, json=not sys.stderr.isatty())
    server.serve(settings, host, port)
