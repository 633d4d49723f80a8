"""Taking one work row at a time, so that it is finished, handed back or retried later."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import structlog

from nca.memory_store.answers import UnreadableAnswerError
from nca.memory_store.errors import NcaError, PreemptedError
from nca.memory_store.jobs import Memory
from nca.memory_store.records import LoggedMessage
from nca.memory_store.work import WorkKind

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

LEASE_SECONDS = 180

logger = structlog.get_logger()


async def work_on_next(
    memory: Memory, kind: WorkKind, work: Callable[[LoggedMessage], Awaitable[object]]
) -> bool:
    """False when nothing is owed."""
    message = await memory.run(_lease, kind)
    if message is None:
        return False
    try:
        await work(message)
    except PreemptedError:
        await memory.run(_settle, "release", kind, message)
        raise
    except UnreadableAnswerError:
        # At temperature 0 the same prompt gets the same answer, so the first estimate stands.
        logger.warning("work_given_up", kind=kind)
    except NcaError:
        await memory.run(_settle, "fail", kind, message)
        raise
    await memory.run(_settle, "finish", kind, message)
    return True


def _lease(parts: "Parts", kind: WorkKind) -> LoggedMessage | None:
    return next(iter(parts.log.by_seq(parts.work.lease(kind, 1, LEASE_SECONDS))), None)


def _settle(parts: "Parts", how: str, kind: WorkKind, message: LoggedMessage) -> None:
    """An edit meanwhile has owed the work anew, and that row is left alone."""
    settle = {"release": parts.work.release, "fail": parts.work.fail, "finish": parts.work.finish}
    with parts.db.write():
        settle[how](kind, [same.seq for same in parts.log.unchanged([message])])
