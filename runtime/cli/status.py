"""`nca status`."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import groupby
from typing import TYPE_CHECKING

import typer

from nca.runtime.cli.options import (
    AsJson,
    UserRuntimeOptions,
    with_options,
)
from nca.runtime.cli.output import one_line

if TYPE_CHECKING:
    from nca.runtime.layers.layer_map import LayerMap
    from nca.runtime.models.usage import UsageTotal
    from nca.runtime.service import Status
    from nca.runtime.settings import Settings

READING_CHARACTERS = 200
_USAGE_COLUMNS = ("calls", "tokens in", "cached", "tokens out")
_COLOURS = {
    "active": "green",
    "strained": "yellow",
    "off": "bright_black",
    "absent": "bright_black",
}


@with_options
def status(options: UserRuntimeOptions, as_json: AsJson = False) -> None:
    """Show the running actors, the models' calls and tokens, and a user's layers and drives."""
    from nca.runtime.bridge import Bridge
    from nca.runtime.launch import attach
    from nca.runtime.models.usage import UsageLog, totals

    settings, user = options.settings, options.user
    with attach(settings) as service, closing(Bridge()) as bridge:
        now = bridge.wait(service.status()) if service else None
        by_host = UsageLog(settings.data_dir).recent()
        by_host |= bridge.wait(service.actors.usage()) if service else {}
        drawn = _if_readable(
            lambda: bridge.wait(service.layers(user)) if service else _map_from_file(settings, user)
        )
    spent = totals(by_host.values())
    if as_json:
        actors = now.model_dump(mode="json") if now else {"actors": []}
        actors["usage"] = [one.model_dump() for one in spent]
        print(json.dumps(actors | (drawn.model_dump(mode="json") if drawn else {}), indent=2))
        return
    lines = [*_actors(now)] if now else [f"NCA is not running on {settings.data_dir}."]
    typer.echo("\n".join([*lines, *(_map(drawn) if drawn else ()), *_usage(spent)]))


def _map_from_file(settings: "Settings", user: str) -> "LayerMap":
    """With this machine's GPUs. A new user gets the map of an empty memory, and no file."""
    import asyncio

    from nca.memory_store.async_store import AsyncMemoryStore
    from nca.memory_store.memory_folder import open_user
    from nca.memory_store.storage.disk import free_mb
    from nca.runtime.layers.layer_map import draw_map
    from nca.runtime.models.gpu import nvml

    data_dir = settings.data_dir
    nearest = next(folder for folder in (data_dir, *data_dir.parents) if folder.is_dir())
    free = free_mb(nearest / "memory.db")
    with open_user(
        data_dir, user, settings.memory, create=False, spread=settings.is_spread
    ) as store:
        memory = AsyncMemoryStore(store)
        return asyncio.run(draw_map(memory, settings, user, nvml.gpus(), free_mb=free))


def _if_readable(draw: "Callable[[], LayerMap]") -> "LayerMap | None":
    """The actors are wanted most when a shard is down."""
    from nca.memory_store.errors import StorageError, UnavailableError

    try:
        return draw()
    except (UnavailableError, StorageError) as error:
        print(f"nca: The layers cannot be shown. {error}", file=sys.stderr)
        return None


def _actors(now: "Status") -> Iterator[str]:
    for actor in now.actors:
        where = f"pid {actor.pid}, {f'GPU {actor.gpu}' if actor.gpu else 'CPU'}"
        yield f"{actor.name:<30}{where if actor.alive else 'not answering'}"
    yield f"Messages not yet searchable by meaning: {now.pending:,}"


def _usage(spent: list["UsageTotal"]) -> Iterator[str]:
    from nca.runtime.models.usage import DAYS_SHOWN

    for model in dict.fromkeys(one.model for one in spent):
        own = [one for one in spent if one.model == model]
        rows = [
            (one.purpose, [one.calls, one.prompt_tokens, one.cached_tokens, one.completion_tokens])
            for one in own
        ]
        total = [sum(column) for column in zip(*(counts for _, counts in rows), strict=True)]
        yield _heading(f"Calls to {one_line(model, READING_CHARACTERS)}, last {DAYS_SHOWN} days")
        yield f"  {'purpose':<24}" + "".join(f"{name:>13}" for name in _USAGE_COLUMNS)
        for purpose, counts in (*rows, ("total", total)):
            yield f"  {purpose:<24}" + "".join(f"{count:>13,}" for count in counts)
        if estimated := sum(one.estimated for one in own):
            yield f"  Tokens are estimated for {estimated:,} of these calls, which reported none."


def _map(drawn: "LayerMap") -> Iterator[str]:
    for job, layers in groupby(drawn.layers, lambda layer: layer.job):
        yield _heading(job.capitalize())
        for layer in layers:
            name = f"L{layer.number:<3}{layer.name}"
            yield _row(name, layer.state, _COLOURS.get(layer.state), layer.reading)
    yield _heading("Drives")
    for drive in drawn.drives:
        if drive.level is None:
            yield _row(drive.name, "absent", _COLOURS["absent"], drive.reading)
        elif drive.is_acting:
            reading = f"{drive.reading}: {drive.effect}"
            yield _row(drive.name, f"{drive.level:.1f}/10", _COLOURS["strained"], reading)
        else:
            yield _row(drive.name, f"{drive.level:.1f}/10", None, drive.reading)


def _heading(text: str) -> str:
    return f"\n{typer.style(text, bold=True)}"


def _row(name: str, state: str, colour: str | None, reading: str) -> str:
    coloured = typer.style(f"{state:<10}", fg=colour)
    return f"  {name:<26}{coloured}{one_line(reading, READING_CHARACTERS)}"
