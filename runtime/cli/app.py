"""The table of commands, and the one place where errors become messages."""

import errno
import io
import os
import sys
from importlib.metadata import entry_points
from typing import Annotated

import typer

from nca.configs import release
from nca.runtime.cli import (
    backup,
    chat,
    cluster,
    doctor,
    keys,
    mcp,
    memories,
    serve,
    sleep,
    status,
    task,
    transfer,
)
from nca.runtime.cli.launcher_watch import exit_with_uv


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"nca {release()}")
        raise typer.Exit


def _start(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """A lasting memory, and a mind around it, for a chat model."""
    from nca.runtime.logs import configure_logs

    configure_logs()
    exit_with_uv()


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_start)
    app.command()(chat.chat)
    app.command()(serve.serve)
    app.command()(mcp.mcp)
    app.command()(task.task)
    app.command()(memories.recall)
    app.command()(memories.forget)
    app.add_typer(memories.app, name="memory")
    app.command()(sleep.sleep)
    app.command("import")(transfer.import_file)
    app.command()(transfer.export)
    app.add_typer(keys.app, name="keys")
    app.add_typer(backup.app)
    app.add_typer(cluster.app)
    app.command()(status.status)
    app.command()(doctor.doctor)
    for plugin in entry_points(group="nca.commands"):
        app.add_typer(plugin.load(), name=plugin.name)
    return app


def main() -> None:
    # Memories hold any script, and the terminal's encoding may not.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build_app()()
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        if error.errno == errno.EPIPE:
            os._exit(141)
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"nca: {place}{error.strerror or error}.")
    except Exception as error:
        from nca.memory_store.errors import NcaError

        if not isinstance(error, NcaError):
            raise
        sys.exit(f"nca: {error}")
