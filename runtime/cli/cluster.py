"""`nca up`, `nca down` and `nca move`."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

import typer

from nca.runtime.cli.options import (
    DEFAULT_USER,
    FolderOptions,
    RuntimeOptions,
    with_options,
)
from nca.runtime.cli.output import counted

if TYPE_CHECKING:
    from nca.runtime.cluster.shards.routing import Router
    from nca.runtime.service import Service
    from nca.runtime.settings import Settings


# Beyond what any command waits, since a slow node must not be reported as a missing one.
UP_SECONDS = 90

app = typer.Typer()


@dataclass(frozen=True)
class ClusterOptions(FolderOptions):
    address: Annotated[
        str | None, typer.Option("--address", help="The Ray cluster.", show_default="auto")
    ] = None

    @cached_property
    def settings(self) -> "Settings":
        settings = self._load(self.address)
        return settings.model_copy(update={"address": settings.address or "auto"})


@app.command()
@with_options
def up(options: ClusterOptions) -> None:
    """Start the actors on a Ray cluster, where they stay. Exits with 1 if any is not serving."""
    from nca.memory_store.errors import UnavailableError
    from nca.runtime.launch import bridged

    with bridged(options.settings) as (service, bridge):
        problems = bridge.wait(_report(service))
    if problems:
        raise UnavailableError(problems[0])


@app.command()
@with_options
def down(options: ClusterOptions) -> None:
    """End the actors on a Ray cluster. Memory stays on disk."""
    from nca.runtime.cluster.membership import on_cluster

    with on_cluster(settings := options.settings):
        from nca.runtime.cluster.actors.lifecycle import stop_actors

        ended = stop_actors(settings.namespace)
    nothing = f"NCA is not running on {settings.data_dir} on this cluster."
    print(f"Ended {counted(ended, 'actor', 'actors')}." if ended else nothing)


@app.command()
@with_options
def move(
    options: RuntimeOptions,
    to: Annotated[int, typer.Option(min=0, metavar="SHARD", help="Where to.")],
    user: Annotated[str | None, typer.Option(help="Whom.", show_default=DEFAULT_USER)] = None,
    source: Annotated[
        int | None, typer.Option("--from", min=0, metavar="SHARD", help="Everyone on this shard.")
    ] = None,
) -> None:
    """Move a user's memory to another shard. Their requests wait meanwhile."""
    from nca.memory_store.errors import InvalidInputError
    from nca.memory_store.storage.paths import user_key
    from nca.runtime.launch import with_shards

    if user is not None and source is not None:
        raise InvalidInputError("Give --user or --from, not both.")
    if source == to:
        raise InvalidInputError("--from and --to name the same shard.")
    named = user_key(DEFAULT_USER if user is None else user)

    async def work(router: "Router") -> int:
        if (highest := max(to, source or 0)) >= router.count:
            running = counted(router.count, "shard", "shards")
            raise InvalidInputError(f"There is no shard {highest}: NCA has {running}, from 0.")
        everyone = {} if source is None else await router.everyone()
        keys = [named] if source is None else [k for k, n in everyone.items() if n == source]
        for key in keys:
            await router.move(key, to)
        return len(keys)

    moved = with_shards(options.settings, work)
    print(f"Moved {counted(moved, 'user', 'users')} to shard {to}.")


async def _report(service: "Service") -> list[str]:
    """Prints where each actor is, and gives the reason for each that is not serving."""
    import ray

    nodes = {node["NodeID"]: node["NodeManagerAddress"] for node in ray.nodes()}  # type: ignore[no-untyped-call]
    await service.actors.wait_for_the_rest(UP_SECONDS)
    now = await service.actors.status(service.settings.cluster.patience_seconds)
    for actor in now.actors:
        print(f"{actor.name:<32}{nodes.get(actor.node) if actor.alive else 'not serving'}")
    return [await service.actors.problem_with(one.name) for one in now.actors if not one.alive]
