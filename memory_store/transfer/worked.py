"""Export records for the workspace and for outcomes."""

import json
from collections.abc import Iterator

from pydantic import ValidationError

from nca.memory_store.clock import in_zone
from nca.memory_store.parts import Parts
from nca.memory_store.transfer.dumping import PAGE
from nca.memory_store.transfer.lines import OutcomeLine, WorkspaceLine
from nca.memory_store.transfer.restoring import Outcome, Restorer
from nca.memory_store.workspace import outcomes
from nca.memory_store.workspace.items import KINDS, Scratchpad, Spending


def items(parts: Parts) -> Iterator[WorkspaceLine]:
    """Less the halted calls: a file must not be able to set a call before the user's next "yes"."""
    last = 0
    while rows := parts.db.read(
        """SELECT key, kind, body FROM workspace WHERE key > ? AND kind != 'halt'
           ORDER BY key LIMIT ?""",
        (last, PAGE),
    ):
        last = rows[-1]["key"]
        for _, kind, body in rows:
            yield WorkspaceLine(type="workspace", kind=kind, item=json.loads(body))


def restore_item(restorer: Restorer, line: WorkspaceLine) -> Outcome:
    try:
        item = KINDS[line.kind].model_validate(line.item)
    except ValidationError:
        return Outcome.MALFORMED
    if restorer.parts.workspace.items.get(type(item), item.id):
        return Outcome.KNOWN
    stands_alone = isinstance(item, Scratchpad | Spending) and not item.message
    if not (stands_alone or restorer.parts.log.by_id([item.message or ""])):
        return Outcome.ORPHAN
    restorer.parts.workspace.items.put(item)
    return Outcome.STORED


def verdicts(parts: Parts) -> Iterator[OutcomeLine]:
    return (
        OutcomeLine(type="outcome", **dict(outcome)) for outcome in parts.workspace.outcomes.all()
    )


def restore_verdict(restorer: Restorer, line: OutcomeLine) -> Outcome:
    parts = restorer.parts
    if parts.db.value(
        "SELECT 1 FROM outcomes WHERE about = ? AND facet = ?", (line.about, line.facet)
    ):
        return Outcome.KNOWN
    fields = line.model_dump(exclude={"type"}) | {"at": in_zone(line.at, parts.settings.zone)}
    parts.workspace.outcomes.record([outcomes.Outcome(**fields)])
    return Outcome.STORED
