"""The tokens that a user's turns and tasks have cost today."""

from datetime import date
from typing import TYPE_CHECKING

from nca.memory_store.workspace import workspace
from nca.memory_store.workspace.items import Spending

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts


def spent_today(parts: "Parts") -> int:
    latest = workspace.get(parts, Spending, "today")
    return latest.tokens if latest and latest.day == _today(parts) else 0


def spend(parts: "Parts", tokens: int) -> None:
    with parts.db.write():
        total = spent_today(parts) + tokens
        workspace.put(parts, Spending(id="today", day=_today(parts), tokens=total))


def _today(parts: "Parts") -> date:
    return parts.clock().astimezone(parts.settings.zone).date()
