"""Every kind of record, in the order of an export."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from nca.memory_store.forgetting.erasure import Forgetting
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.records import LoggedMessage
from nca.memory_store.transfer.records.base import ExportRecord, Restored
from nca.memory_store.transfer.records.conversations import (
    BranchRecord,
    ConversationRecord,
    ConversationTransfer,
)
from nca.memory_store.transfer.records.knowledge import (
    FactRecord,
    InsightRecord,
    KnowledgeTransfer,
    NamesRecord,
    NoteRecord,
    StretchRecord,
)
from nca.memory_store.transfer.records.log import (
    LogTransfer,
    MessageRecord,
    TombstoneKeysRecord,
    TombstoneRecord,
    TurnRecord,
)
from nca.memory_store.transfer.records.memory_md import EntriesRecord, EntryRecord, MemoryMdTransfer
from nca.memory_store.transfer.records.prompts import PromptRecord, PromptTextRecord, PromptTransfer
from nca.memory_store.transfer.records.workspace import (
    OutcomeRecord,
    WorkspaceRecord,
    WorkspaceTransfer,
)
from nca.memory_store.workspace.workspace import Workspace


class Kind(NamedTuple):
    shape: type[ExportRecord]
    restore: Callable[[Any], Restored]
    # None for a kind that only other formats give.
    dump: Callable[[], Iterable[ExportRecord]] | None = None


class Records:
    """One for each import or export. Restore inside a transaction, and end that with `admit`."""

    def __init__(self, knowledge: Knowledge, workspace: Workspace) -> None:
        file, forgetting = knowledge.file, Forgetting(knowledge, workspace)
        self._knowledge = knowledge
        self._to_admit: list[LoggedMessage] = []
        self.conversations = conversations = ConversationTransfer(file, forgetting, self._to_admit)
        self.log = log = LogTransfer(knowledge.search, conversations, self._to_admit)
        self.memory_md = memory_md = MemoryMdTransfer(knowledge, self._to_admit)
        known, prompts = KnowledgeTransfer(knowledge), PromptTransfer(file)
        work = WorkspaceTransfer(file, workspace)
        # A record may refer only to those before it. Tombstones come last, so that they cannot
        # keep out a message that was forgotten and then said anew.
        kinds = [
            Kind(BranchRecord, conversations.follow_branch),
            Kind(MessageRecord, log.restore_message, log.dump_messages),
            Kind(ConversationRecord, conversations.restore, conversations.dump),
            Kind(NamesRecord, known.restore_names, known.dump_names),
            Kind(FactRecord, known.restore_fact, known.dump_facts),
            Kind(StretchRecord, known.restore_stretch, known.dump_stretches),
            Kind(NoteRecord, known.restore_note, known.dump_notes),
            Kind(InsightRecord, known.restore_insight, known.dump_insights),
            Kind(EntriesRecord, memory_md.begin_file),
            Kind(EntryRecord, memory_md.restore_line),
            Kind(TurnRecord, log.restore_turn, log.dump_turns),
            Kind(PromptTextRecord, prompts.restore_text, prompts.dump_texts),
            Kind(PromptRecord, prompts.restore_layout, prompts.dump_layouts),
            Kind(WorkspaceRecord, work.restore_item, work.dump_items),
            Kind(OutcomeRecord, work.restore_outcome, work.dump_outcomes),
            Kind(TombstoneKeysRecord, log.restore_tombstone_keys, log.dump_tombstone_keys),
            Kind(TombstoneRecord, log.restore_tombstone, log.dump_tombstones),
        ]
        self.kinds: dict[str, Kind] = {one.shape.model_fields["type"].default: one for one in kinds}

    def dump(self) -> Iterator[ExportRecord]:
        for kind in self.kinds.values():
            yield from kind.dump() if kind.dump else ()

    def restore(self, record: ExportRecord) -> Restored:
        """Restoring the same record again stores nothing."""
        return self.kinds[record.type].restore(record)

    def admit(self) -> list[LoggedMessage]:
        """Makes the new messages findable, and gives them to be encoded after the commit."""
        # A later record of the same file may have replaced some already.
        new = self._knowledge.file.log.unchanged(self._to_admit)
        self._to_admit.clear()
        self._knowledge.intake.admit(new)
        return new
