"""From settings to a service: models downloaded, the runtime started or found."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from nca.runtime.cluster.layout import Layout
from nca.runtime.cluster.membership import Membership
from nca.runtime.settings import Settings

if TYPE_CHECKING:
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
