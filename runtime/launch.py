"""From settings to a service: models downloaded, the runtime started or found."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from nca.runtime.cluster.membership import Membership
from nca.runtime.cluster.run_folder import RunFolder
from nca.runtime.models.downloads import download_models
from nca.runtime.settings import Settings

if TYPE_CHECKING:
    from nca.runtime.service import Service


@contextmanager
def launch(settings: Settings) -> Iterator["Service"]:
    """The caller starts and closes the service, on the event loop that will use it."""
    if not RunFolder(settings.data_dir).is_running():
        download_models(settings)
    membership = Membership.enter(settings)
    try:
        # Only now, since it imports Ray, which reads its switches at that moment.
        from nca.runtime.service import Service

        yield Service(settings, membership.redis_url)
    finally:
        membership.leave()
