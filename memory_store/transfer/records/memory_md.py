"""Takes in a MEMORY.md: each line as news, as a correction of what was known, or not at all."""

from contextlib import suppress
from functools import cached_property

from nca.memory_store.clock import in_zone
from nca.memory_store.errors import NotFoundError
from nca.memory_store.knowledge import corrections
from nca.memory_store.knowledge.corrections import STRUCK_OUT, Correction
from nca.memory_store.knowledge.facts.records import CONFIDENCE, MEMORY_MD, Fact, Section, digest
from nca.memory_store.knowledge.facts.table import SAME_WORDS
from nca.memory_store.knowledge.insights import CORRECTION, RETRACTION, Insight
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.notes import Note
from nca.memory_store.knowledge.portrait.collect import gather
from nca.memory_store.knowledge.portrait.entries import SourcedEntry, is_line_id, line_id
from nca.memory_store.knowledge.portrait.selection import wordings
from nca.memory_store.records import LoggedMessage, Message, Name, Text
from nca.memory_store.text.words import content_words
from nca.memory_store.transfer.memory_md_files import FileLine, MemoryMdFiles
from nca.memory_store.transfer.records.base import (
    Count,
    ExportRecord,
    OptionalDate,
    Restored,
    Share,
)

IMPORT = "import"

Item = Fact | Insight


class EntriesRecord(ExportRecord):
    """Comes before the lines of a MEMORY.md: the id that an export gave it, and theirs."""

    type: str = "entries"
    file: Name | None = None
    lines: tuple[Name, ...]
    is_whole: bool = False


class EntryRecord(ExportRecord):
    """A line of a MEMORY.md. `follows` is the struck text that held just before it."""

    type: str = "entry"
    text: Text
    section: Section
    struck: bool = False
    is_history: bool = False
    follows: Text | None = None
    id: Name | None = None
    updated: OptionalDate = None
    until: OptionalDate = None
    confidence: Share | None = None
    accessed: Count = 0
    source: Name | None = None
    agent: Name | None = None
    owner: Name | None = None


class MemoryMdTransfer:
    """A line is stored as a message, which is added to `to_admit`, and a note."""

    def __init__(self, knowledge: Knowledge, to_admit: list[LoggedMessage]) -> None:
        # How many facts went because their lines were deleted.
        self.removed = 0
        self._knowledge = knowledge
        self._file = knowledge.file
        self._facts = knowledge.facts
        self._files = MemoryMdFiles(knowledge.file)
        self._to_admit = to_admit
        self._now = knowledge.file.clock()
        self._matters: set[str] = set()
        # The file that is being read, and its lines as of the last time.
        self._id = digest()
        self._had: dict[str, FileLine] = {}

    def begin_file(self, record: EntriesRecord) -> Restored:
        """What the file had and has no longer is removed, unless it may have been cut short."""
        self._id = record.file or self._files.identify(record.lines)
        self._had = self._files.lines(self._id)
        kept = set(record.lines)
        deleted = [one for key, one in self._had.items() if key not in kept and record.is_whole]
        for one in deleted:
            if item := self._item_of(one):
                self._put_right(item, "remove", STRUCK_OUT)
                self.removed += 1
        self._files.drop_lines(self._id, (one.line for one in deleted))
        return Restored.KNOWN

    def restore_line(self, line: EntryRecord) -> Restored:
        id = line_id(line.text)
        key = line.id if line.id and is_line_id(line.id) else id
        is_struck_now = line.struck and not (line.until or line.is_history)
        seen = line_id(f"~~{line.text}") if is_struck_now else id
        had = None if line.is_history else self._had.get(key)
        if had and had.seen == seen:
            return Restored.KNOWN
        known = self._known.get(key)
        item = self._item_of(had) if had else known and (known.fact or known.insight)
        if item and (had or seen != key) and not (line.is_history or line.until):
            outcome, item = Restored.STORED, self._correct(item, line)
        else:
            outcome = self._take(line, id, is_edited=key != id)
            if outcome is Restored.STORED or not item:
                item = next(iter(self._facts.resting_on([self._stored_id(id)])), None)
        if item and not line.is_history:
            self._files.add_lines(self._id, [self._files.line_for(key, seen, item)])
        return outcome

    def _item_of(self, line: FileLine) -> Item | None:
        with suppress(NotFoundError):
            return self._facts.version(line.item).fact()
        if insight := next(
            (one for one in self._knowledge.insights.all() if one.id == line.item), None
        ):
            return insight
        words = set(line.words.split())
        again = [
            fact
            for fact in self._facts.resting_on(m.id for m in self._file.log.by_seq([line.seq]))
            if words
            and len(words.intersection(content_words(fact.text))) >= SAME_WORDS * len(words)
        ]
        return next(iter(again), None)

    def _put_right(self, item: Item, how: Correction, text: str) -> LoggedMessage:
        version = self._facts.version(item.id) if isinstance(item, Fact) else None
        message = corrections.log_correction(self._knowledge, version, text, MEMORY_MD)
        if version:
            corrections.correct(self._knowledge, version, how, message)
        elif isinstance(item, Insight):
            insights = self._knowledge.insights
            is_reworded = how == "state"
            insights.reword(
                item, text if is_reworded else item.text, CORRECTION if is_reworded else RETRACTION
            )
            if is_reworded:
                insights.rest_on(item.id, [message.id])
            else:
                corrections.retire(self._knowledge, [message])
        return message

    @cached_property
    def _known(self) -> dict[str, SourcedEntry]:
        """What was known before the import, by each id that a MEMORY.md may have given it."""
        return {
            line_id(text): known
            for known in gather(self._knowledge, self._now)
            for text in wordings(known.entry.text, self._file.settings.portrait)
        }

    def _correct(self, item: Item, line: EntryRecord) -> Item:
        if isinstance(item, Fact):
            # A conversation may have changed the fact since the file was written.
            item = self._facts.history(item)[-1]
        if line.struck:
            self._put_right(item, "end", STRUCK_OUT)
            return item
        message = self._put_right(item, "state", line.text)
        # The user is surer of a line that they have rewritten than the file was of the old one.
        note = self._note(line, message, CORRECTION, CONFIDENCE["user"])
        self._knowledge.notes.add(message, note)
        if isinstance(item, Insight):
            self._knowledge.notes.state_as_fact(message, note, self._matters)
        self._to_admit.append(message)
        return self._facts.resting_on([message.id])[-1]

    def _take(self, line: EntryRecord, id: str, *, is_edited: bool) -> Restored:
        """A stored line's id is that of its words, so the log and the tombstones know it again."""
        # An unchanged line says nothing that its source did not.
        ids = [id] if is_edited or not line.source else [id, line.source]
        is_back = bool(self._had) and not line.struck and self._was_removed(id)
        if self._file.log.by_id(ids) and not is_back:
            return Restored.KNOWN
        if self._file.tombstones.has(*(("id", one) for one in ids)):
            return Restored.FORGOTTEN
        if id in self._known and not is_back:
            return Restored.KNOWN
        updated = None if is_edited or is_back else line.updated
        at = in_zone(updated or self._now, self._file.settings.zone)
        stored_id = line_id(self._stored_id(id)) if is_back else id
        message, _ = self._file.log.append(
            Message(text=line.text, at=at, conversation=MEMORY_MD), stored_id
        )
        confidence = CONFIDENCE["import"] if line.confidence is None else line.confidence
        note = self._note(line, message, CORRECTION if is_edited else line.source, confidence)
        self._knowledge.notes.add(message, note)
        self._knowledge.notes.state_as_fact(message, note, self._matters)
        if line.struck:
            corrections.retire(self._knowledge, [message])
        else:
            self._to_admit.append(message)
        return Restored.STORED

    def _was_removed(self, id: str) -> bool:
        """A line that was deleted from this file, and has been put back, is stored anew."""
        stored = self._file.log.by_id([self._stored_id(id)])
        return bool(stored) and not self._facts.resting_on([stored[0].id])

    def _stored_id(self, id: str) -> str:
        while self._file.log.by_id([line_id(id)]):
            id = line_id(id)
        return id

    def _note(
        self, line: EntryRecord, message: LoggedMessage, source: str | None, confidence: float
    ) -> Note:
        return Note(
            **line.model_dump(include={"section", "accessed", "agent", "owner"}),
            confidence=confidence,
            source=source or IMPORT,
            imported_at=self._now,
            until=(line.until or message.at) if line.struck else None,
            replaces=line.follows and line_id(line.follows),
        )
