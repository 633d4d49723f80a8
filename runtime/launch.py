"""From settings to a service: models downloaded, the runtime started or found."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any

from nca.memory_store.operations import R
from nca.runtime.bridge import Bridge
from nca.runtime.cluster.layout import Layout
from nca.runtime.cluster.membership import Membership, on_cluster
from nca.runtime.cluster.run_folder import RunFolder
from nca.runtime.settings import Settings

if TYPE_CHECKING:
    from nca.runtime.cluster.shards.routing import Router
    from nca.runtime.service import Service


@contextmanager
def launch(settings: Settings, *, start: bool = True) -> Iterator["Service"]:
    """The caller starts and closes the service, on the event loop that will use it.

    The service's settings describe the actors that are running, whatever these say of them.
    Without `start`, none is started on a cluster.
    """
    membership = Membership.enter(settings, start=start)
    with ExitStack() as held:
        held.callback(membership.leave)
        # Only now, since it imports Ray, which reads its switches at that moment.
        from nca.runtime.service import Service

        service = Service(membership.layout.adopted_by(settings))

        def follow(layout: Layout) -> None:
            service.follow(layout.adopted_by(settings))

        membership.followers.append(follow)
        held.callback(membership.followers.remove, follow)
        yield service


@contextmanager
def bridged(settings: Settings) -> Iterator[tuple["Service", Bridge]]:
    """A started service, and the bridge that it runs on."""
    with launch(settings) as service, closing(Bridge()) as bridge:
        try:
            bridge.wait(service.start())
            yield service, bridge
        finally:
            bridge.wait(service.close())


@contextmanager
def attach(settings: Settings) -> Iterator["Service | None"]:
    """The service of a runtime that is running already, if there is one."""
    with ExitStack() as held:
        if settings.address:
            held.enter_context(on_cluster(settings))
            is_running = Layout.running(settings.namespace) is not None
        else:
            is_running = RunFolder(settings.data_dir).is_running()
        yield held.enter_context(launch(settings, start=False)) if is_running else None


def with_shards(settings: Settings, work: "Callable[[Router], Coroutine[Any, Any, R]]") -> R:
    """Through the actors if they are running. Otherwise no Ray is started."""
    if settings.address or RunFolder(settings.data_dir).is_running():
        with launch(settings, start=False) as service:
            return asyncio.run(work(service.shards))

    from nca.runtime.cluster.shards.local import local_shards

    return asyncio.run(work(local_shards(settings)))
