"""`nca backup` and `nca restore`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nca.runtime.cli.options import (
    RuntimeOptions,
    with_options,
)
from nca.runtime.cli.output import counted, plain

if TYPE_CHECKING:
    from nca.runtime.cluster.shards.backups import Report

app = typer.Typer()


@app.command()
@with_options
def backup(
    options: RuntimeOptions, file: Annotated[Path, typer.Argument(help="The ZIP file to write.")]
) -> None:
    """Save every user's memory, the keys and the shard assignment. NCA may be serving.

    Exits with 1 if a user's file is damaged. The others are saved. An earlier FILE is replaced
    only by a backup that has all its users.
    """
    from nca.memory_store.errors import InvalidInputError
    from nca.runtime.cluster.shards.backups import back_up
    from nca.runtime.launch import with_shards

    settings, file = options.settings, file.expanduser()
    if not (settings.address or settings.data_dir.is_dir()):
        raise InvalidInputError(f"There is no data folder at {settings.data_dir}.")
    written, report = with_shards(settings, lambda router: back_up(router, file))
    print(f"Saved {counted(report.users, 'user', 'users')} to {written}.")
    _end(report)


@app.command()
@with_options
def restore(
    options: RuntimeOptions,
    file: Annotated[Path, typer.Argument(help="What `nca backup` wrote.")],
    user: Annotated[str | None, typer.Option(help="Only this one.", show_default="all")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Also those who have a memory, which is lost.")
    ] = False,
    reclaim: Annotated[
        bool, typer.Option("--reclaim", help="A shard whose files are lost takes a new folder.")
    ] = False,
) -> None:
    """Bring back the users who have no memory, and the keys if there are none."""
    from nca.memory_store.storage.paths import user_key
    from nca.runtime.cluster.shards import backups
    from nca.runtime.launch import with_shards

    settings, file = options.settings, file.expanduser()
    only = None if user is None else user_key(user)
    report = with_shards(
        settings,
        lambda router: backups.restore(router, file, only=only, replace=replace, reclaim=reclaim),
    )
    print(f"Restored {counted(report.users, 'user', 'users')}{' and the keys' * report.keys}.")
    if report.kept:
        kept = counted(report.kept, "user has", "users have")
        print(f"{kept} a memory already, even if it was emptied, and --replace would overwrite it.")
    _end(report)


def _end(report: "Report") -> None:
    for problem in report.problems:
        print(f"nca: {plain(problem)}", file=sys.stderr)
    if report.problems:
        raise typer.Exit(1)
