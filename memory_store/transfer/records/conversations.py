"""An imported conversation from one export to the next: its title, and which branch holds."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from nca.memory_store.clock import from_seconds, in_zone
from nca.memory_store.forgetting.erasure import Forgetting
from nca.memory_store.records import (
    MAX_NAME_LENGTH,
    LoggedMessage,
    Message,
    Name,
    Words,
)
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.storage.imported_conversations import (
    ImportedVersion,
    add_version,
    latest_version,
    latest_versions,
)
from nca.memory_store.storage.log import LogEntry, Selection
from nca.memory_store.transfer.records.base import (
    ExportRecord,
    OptionalDate,
    Restored,
)

OPENING_MESSAGES = 2

Title = Annotated[Words, Field(max_length=MAX_NAME_LENGTH)]


class BranchRecord(ExportRecord):
    """Comes before a conversation's messages. It lists their source ids, on screen or not.

    Only other products' exports give one. Ours marks each message instead.
    """

    type: str = "branch"
    name: Name
    updated_at: OptionalDate = None
    shown: tuple[Words, ...]
    hidden: tuple[Words, ...]
    # By source id, a reply as format 6 stored it and as it is read now, where those differ.
    reworded: dict[Words, tuple[Words, Words]] = Field(default_factory=dict)


class ConversationRecord(ExportRecord):
    """Comes after its messages."""

    type: str = "conversation"
    name: Name
    title: Title | None = None
    # What its user called it here.
    renamed: Title | None = None
    updated_at: OptionalDate = None


class ConversationTransfer:
    """Messages that an export shows again are added to `to_admit`."""

    def __init__(
        self, file: MemoryFile, forgetting: Forgetting, to_admit: list[LoggedMessage]
    ) -> None:
        # How many stored messages have left recall because the export no longer shows them.
        self.replaced = 0
        self._file = file
        self._forgetting = forgetting
        self._to_admit = to_admit
        self._is_current: dict[str, bool] = {}
        self._changed: set[str] = set()
        self._met: Counter[str] = Counter()
        self._untitled: set[str] = set()
        self._withheld_from: set[str] = set()

    def dump(self) -> Iterator[ConversationRecord]:
        for name, (title, seconds) in latest_versions(self._file.db).items():
            at = None if seconds is None else from_seconds(seconds)
            yield ConversationRecord(name=name, title=title, updated_at=at)
        for name, title in self._file.titles.given().items():
            yield ConversationRecord(name=name, renamed=title)

    def restore(self, record: ConversationRecord) -> Restored:
        file, name = self._file, record.name
        if record.renamed:
            is_taken = name not in self._withheld_from and file.titles.restore(name, record.renamed)
            return Restored.STORED if is_taken else Restored.KNOWN
        opening = file.log.opening_seqs(name, OPENING_MESSAGES)
        title = None if name in self._untitled else record.title
        at, latest = self._seconds(record.updated_at), latest_version(file.db, name)
        is_older = at is not None and latest.updated_at is not None and at < latest.updated_at
        is_same = (title, at) == latest and name not in self._changed
        if not opening or is_older or is_same or self.is_outdated(name):
            return Restored.KNOWN
        add_version(file.db, name, ImportedVersion(title, at), opening)
        return Restored.STORED

    def follow_branch(self, record: BranchRecord) -> Restored:
        """Withdraws what was edited away, and brings back what is shown again."""
        self._keep_forgotten(record)
        name, entries = record.name, self._imported(record.name)
        at, before = (
            self._seconds(record.updated_at),
            latest_version(self._file.db, name).updated_at,
        )
        if before is None:  # format 6 kept no versions
            dated = (one.message.at for one in entries if one.message.at < one.recorded_at)
            before = self._seconds(max(dated, default=None))
        self._is_current[name] = at is None or before is None or at >= before
        self._met[name] = 0
        if not self._is_current[name]:
            return Restored.KNOWN
        shown, hidden = set[str | None](record.shown), set[str | None](record.hidden)
        live = {one.message.source_id: one.message for one in entries if not one.superseded}
        # Some exports leave out abandoned branches. One that only stops early abandons nothing.
        if shown - live.keys():
            hidden |= {
                id for id, one in live.items() if before is None or one.at.timestamp() <= before
            }
        hidden -= shown
        self._withdraw(name, [one.seq for id, one in live.items() if id in hidden])
        back = [one.message for one in entries if one.superseded and one.message.source_id in shown]
        if back:
            self._changed.add(name)
            self._file.log.set_superseded((message.seq for message in back), False)
            self._to_admit += back
        return Restored.KNOWN

    def is_outdated(self, conversation: str) -> bool:
        """Whether a newer export of it was imported before."""
        return self._is_current.get(conversation) is False

    def rewrite(self, old: LoggedMessage, new: Message) -> LoggedMessage | None:
        """Puts a newer export's words in their id's place, unless the user has edited it here."""
        if self._file.log.is_edited(old) or not self._is_current.get(old.conversation):
            return None
        self._withdraw(old.conversation, [old.seq])
        return self._file.log.replace(old, new)

    def count_message(self, conversation: str, *, superseded: bool, is_withheld: bool) -> None:
        """A title must not bring back the words of an opening that was forgotten or edited."""
        if is_withheld:
            self._withheld_from.add(conversation)
        if not superseded:
            self._met[conversation] += 1
            if is_withheld and self._met[conversation] <= OPENING_MESSAGES:
                self._untitled.add(conversation)

    def _imported(self, conversation: str) -> list[LogEntry]:
        """Less what was said to NCA in the same conversation, which is in no export."""
        log = self._file.log
        seqs = log.seqs(Selection(conversation, superseded=None))
        turns = self._file.turns.of_messages(seqs)
        ours = {one.seq for turn in turns for one in (turn.message, turn.reply) if one}
        return [one for one in log.entries(set(seqs) - ours) if one.message.source_id is not None]

    def _keep_forgotten(self, record: BranchRecord) -> None:
        """A tombstone knows a reply by its words, and so would miss it in other words."""
        tombstones, now = self._file.tombstones, self._file.clock()
        reply: dict[str, Any] = {"role": "assistant", "conversation": record.name, "speaker": None}
        for id, (old, new) in record.reworded.items():
            if tombstones.covers_source(Message.model_construct(**reply, id=id, text=old)):
                again = LoggedMessage(
                    **reply, seq=0, id="", source_id=id, position=0, text=new, at=now
                )
                tombstones.add_for([again], with_ids=False)

    def _withdraw(self, conversation: str, seqs: list[int]) -> None:
        if seqs:
            self._forgetting.withdraw(seqs)
            self.replaced += len(seqs)
            self._changed.add(conversation)

    def _seconds(self, moment: datetime | None) -> float | None:
        return in_zone(moment, self._file.settings.zone).timestamp() if moment else None
