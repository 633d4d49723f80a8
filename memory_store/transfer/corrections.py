"""Takes in a MEMORY.md: each line as news, as a correction of what was known, or not at all."""

from contextlib import suppress
from datetime import datetime
from functools import cached_property

from nca.memory_store.clock import in_zone
from nca.memory_store.errors import NotFoundError
from nca.memory_store.knowledge import corrections
from nca.memory_store.knowledge.corrections import STRUCK_OUT, Correction
from nca.memory_store.knowledge.facts.records import CONFIDENCE, MEMORY_MD, Fact
from nca.memory_store.knowledge.facts.table import SAME_WORDS
from nca.memory_store.knowledge.insights import CORRECTION, RETRACTION, Insight
from nca.memory_store.knowledge.notes import Note
from nca.memory_store.knowledge.portrait.collect import gather
from nca.memory_store.knowledge.portrait.entries import SourcedEntry, is_line_id, line_id
from nca.memory_store.knowledge.portrait.selection import wordings
from nca.memory_store.parts import Parts
from nca.memory_store.records import LoggedMessage, Message
from nca.memory_store.text.words import content_words
from nca.memory_store.transfer import file_lines
from nca.memory_store.transfer.file_lines import FileLine
from nca.memory_store.transfer.lines import EntriesLine, EntryLine
from nca.memory_store.transfer.restoring import Outcome, Restorer

IMPORT = "import"

Item = Fact | Insight


def begin_file(restorer: Restorer, line: EntriesLine) -> Outcome:
    """What the file had and has no longer is removed, unless the file may have been cut short."""
    restorer.memory_md = file = _File(restorer, line)
    deleted = [one for key, one in file.had.items() if key not in file.keys and line.is_whole]
    for one in deleted:
        if item := file.item_of(one):
            file.put_right(item, "remove", STRUCK_OUT)
            restorer.removed += 1
    file_lines.drop_lines(restorer.parts.file, file.id, (one.line for one in deleted))
    return Outcome.KNOWN


def absorb(restorer: Restorer, line: EntryLine) -> Outcome:
    if not isinstance(restorer.memory_md, _File):
        restorer.memory_md = _File(restorer, EntriesLine(type="entries", lines=()))
    return restorer.memory_md.absorb(line)


class _File:
    def __init__(self, restorer: Restorer, listed: EntriesLine) -> None:
        self._restorer = restorer
        self._parts = parts = restorer.parts
        self._matters: set[str] = set()
        self.keys = set(listed.lines)
        self.id = listed.file or file_lines.file_with(parts.file, listed.lines)
        self.had = file_lines.lines_of_file(parts.file, self.id)

    def absorb(self, line: EntryLine) -> Outcome:
        id = line_id(line.text)
        key = line.id if line.id and is_line_id(line.id) else id
        is_struck_now = line.struck and not (line.until or line.is_history)
        seen = line_id(f"~~{line.text}") if is_struck_now else id
        had = None if line.is_history else self.had.get(key)
        if had and had.seen == seen:
            return Outcome.KNOWN
        known = self._known.get(key)
        item = self.item_of(had) if had else known and (known.fact or known.insight)
        if item and (had or seen != key) and not (line.is_history or line.until):
            outcome, item = Outcome.STORED, self._correct(item, line)
        else:
            outcome = self._take(line, id, is_edited=key != id)
            if outcome is Outcome.STORED or not item:
                item = next(iter(self._parts.facts.resting_on([self._stored_id(id)])), None)
        if item and not line.is_history:
            noted = file_lines.file_line(self._parts.file, key, seen, item)
            file_lines.note_lines(self._parts.file, self.id, [noted])
        return outcome

    def item_of(self, line: FileLine) -> Item | None:
        parts = self._parts
        with suppress(NotFoundError):
            return parts.facts.version(line.item).fact()
        if insight := next(
            (one for one in parts.knowledge.insights.all() if one.id == line.item), None
        ):
            return insight
        words = set(line.words.split())
        again = [
            fact
            for fact in parts.facts.resting_on(m.id for m in parts.log.by_seq([line.seq]))
            if words
            and len(words.intersection(content_words(fact.text))) >= SAME_WORDS * len(words)
        ]
        return next(iter(again), None)

    def put_right(self, item: Item, how: Correction, text: str) -> LoggedMessage:
        parts = self._parts
        version = parts.facts.version(item.id) if isinstance(item, Fact) else None
        message = corrections.log_correction(parts.knowledge, version, text, MEMORY_MD)
        if version:
            corrections.correct(parts.knowledge, version, how, message)
        elif isinstance(item, Insight):
            insights = parts.knowledge.insights
            is_reworded = how == "state"
            insights.reword(
                item, text if is_reworded else item.text, CORRECTION if is_reworded else RETRACTION
            )
            if is_reworded:
                insights.rest_on(item.id, [message.id])
            else:
                corrections.retire(parts.knowledge, [message])
        return message

    @cached_property
    def _known(self) -> dict[str, SourcedEntry]:
        """What was known before the import, by each id that a MEMORY.md may have given it."""
        return _by_line_id(self._parts, self._restorer.now)

    def _correct(self, item: Item, line: EntryLine) -> Item:
        parts = self._parts
        if isinstance(item, Fact):
            # A conversation may have changed the fact since the file was written.
            item = parts.facts.history(item)[-1]
        if line.struck:
            self.put_right(item, "end", STRUCK_OUT)
            return item
        message = self.put_right(item, "state", line.text)
        # The user is surer of a line that they have rewritten than the file was of the old one.
        note = self._note(line, message, CORRECTION, CONFIDENCE["user"])
        parts.knowledge.notes.add(message, note)
        if isinstance(item, Insight):
            parts.knowledge.notes.state_as_fact(message, note, self._matters)
        self._restorer.new.append(message)
        return parts.facts.resting_on([message.id])[-1]

    def _take(self, line: EntryLine, id: str, *, is_edited: bool) -> Outcome:
        """A stored line's id is that of its words, so the log and the tombstones know it again."""
        parts, restorer = self._parts, self._restorer
        # An unchanged line says nothing that its source did not.
        ids = [id] if is_edited or not line.source else [id, line.source]
        is_back = bool(self.had) and not line.struck and self._was_removed(id)
        if parts.log.by_id(ids) and not is_back:
            return Outcome.KNOWN
        if restorer.tombstones.has(*(("id", one) for one in ids)):
            return Outcome.FORGOTTEN
        if id in self._known and not is_back:
            return Outcome.KNOWN
        updated = None if is_edited or is_back else line.updated
        at = in_zone(updated or restorer.now, parts.settings.zone)
        stored_id = line_id(self._stored_id(id)) if is_back else id
        message, _ = parts.log.append(
            Message(text=line.text, at=at, conversation=MEMORY_MD), stored_id
        )
        confidence = CONFIDENCE["import"] if line.confidence is None else line.confidence
        note = self._note(line, message, CORRECTION if is_edited else line.source, confidence)
        parts.knowledge.notes.add(message, note)
        parts.knowledge.notes.state_as_fact(message, note, self._matters)
        if line.struck:
            corrections.retire(parts.knowledge, [message])
        else:
            restorer.new.append(message)
        return Outcome.STORED

    def _was_removed(self, id: str) -> bool:
        """A line that was deleted from this file, and has been put back, is stored anew."""
        stored = self._parts.log.by_id([self._stored_id(id)])
        return bool(stored) and not self._parts.facts.resting_on([stored[0].id])

    def _stored_id(self, id: str) -> str:
        while self._parts.log.by_id([line_id(id)]):
            id = line_id(id)
        return id

    def _note(
        self, line: EntryLine, message: LoggedMessage, source: str | None, confidence: float
    ) -> Note:
        return Note(
            **line.model_dump(include={"section", "accessed", "agent", "owner"}),
            confidence=confidence,
            source=source or IMPORT,
            imported_at=self._restorer.now,
            until=(line.until or message.at) if line.struck else None,
            replaces=line.follows and line_id(line.follows),
        )


def _by_line_id(parts: Parts, now: datetime) -> dict[str, SourcedEntry]:
    rules = parts.settings.portrait
    return {
        line_id(text): known
        for known in gather(parts.knowledge, now)
        for text in wordings(known.entry.text, rules)
    }
