"""Each user's latest import, for a client that left while it ran and comes back to ask."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from nca.memory_store.clock import system_clock
from nca.memory_store.errors import NcaError
from nca.memory_store.transfer.importing import ImportReport

KEPT_FOR = timedelta(hours=1)


class ImportStatus(BaseModel):
    """`progress` is the share of the file that has arrived or, from then on, that has been read."""

    state: Literal["receiving", "reading", "done", "failed"] = "receiving"
    name: str | None
    started_at: datetime
    ended_at: datetime | None = None
    progress: float = 0
    messages: int = 0
    # A failed import has one too, if part of the file was stored.
    report: ImportReport | None = None
    error: str | None = None


class LatestImports:
    def __init__(self) -> None:
        self._latest: dict[str, ImportStatus] = {}

    def of(self, user: str) -> ImportStatus | None:
        self._expire()
        return self._latest.get(user)

    @contextmanager
    def tracking(self, user: str, name: str | None) -> Iterator[ImportStatus]:
        self._expire()
        status = self._latest[user] = ImportStatus(name=name, started_at=system_clock())
        try:
            yield status
        except BaseException as error:
            status.error = _explained(error)
            raise
        finally:
            status.state = "failed" if status.error else "done"
            status.ended_at = system_clock()

    def drop_ended(self, user: str) -> None:
        """A report names its file and parts of it, which may just have been forgotten."""
        if (status := self._latest.get(user)) and status.ended_at:
            del self._latest[user]

    def _expire(self) -> None:
        since = system_clock() - KEPT_FOR
        self._latest = {
            user: status
            for user, status in self._latest.items()
            if not status.ended_at or status.ended_at > since
        }


def _explained(error: BaseException) -> str:
    if isinstance(error, ClientDisconnect):
        return "The upload was cut off, and nothing was stored. Send the file again."
    return str(error) if isinstance(error, NcaError) else "NCA failed. Its log says where."
