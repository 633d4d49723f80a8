"""The items of the workspace, and outcomes."""

from collections.abc import Iterator
from typing import Literal

import orjson
from pydantic import ValidationError

from nca.memory_store.clock import in_zone
from nca.memory_store.records import (
    Name,
)
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.transfer.records.base import (
    Date,
    ExportRecord,
    JsonObject,
    Restored,
    Share,
)
from nca.memory_store.workspace.items import KINDS, Scratchpad, Spending
from nca.memory_store.workspace.outcomes import Facet, Outcome
from nca.memory_store.workspace.workspace import Workspace


class WorkspaceRecord(ExportRecord):
    type: str = "workspace"
    kind: Literal["pad", "step", "attempt", "task", "checkpoint", "spending"]
    item: JsonObject


class OutcomeRecord(ExportRecord):
    type: str = "outcome"
    about: Name
    facet: Facet
    domain: Name
    choice: Name
    reward: Share
    at: Date


class WorkspaceTransfer:
    def __init__(self, file: MemoryFile, workspace: Workspace) -> None:
        self._file = file
        self._items = workspace.items
        self._outcomes = workspace.outcomes

    def dump_items(self) -> Iterator[WorkspaceRecord]:
        """Less the halted calls: a file must not set a call before the user's next "yes"."""
        for stored in self._items.stored():
            if stored.kind != "halt":
                fields = {"kind": stored.kind, "item": orjson.loads(stored.body)}
                yield WorkspaceRecord.model_validate(fields)

    def restore_item(self, record: WorkspaceRecord) -> Restored:
        try:
            item = KINDS[record.kind].model_validate(record.item)
        except ValidationError:
            return Restored.MALFORMED
        if self._items.get(type(item), item.id):
            return Restored.KNOWN
        stands_alone = isinstance(item, Scratchpad | Spending) and not item.message
        if not (stands_alone or self._file.log.by_id([item.message or ""])):
            return Restored.ORPHAN
        self._items.put(item)
        return Restored.STORED

    def dump_outcomes(self) -> Iterator[OutcomeRecord]:
        return (OutcomeRecord(**dict(outcome)) for outcome in self._outcomes.all())

    def restore_outcome(self, record: OutcomeRecord) -> Restored:
        if self._outcomes.is_judged(record.about, record.facet):
            return Restored.KNOWN
        at = in_zone(record.at, self._file.settings.zone)
        self._outcomes.record([Outcome(**record.model_dump(exclude={"type"}) | {"at": at})])
        return Restored.STORED
