"""One user's memory. Everything outside this package reaches a memory file through this class.

The methods are the public interface. The groups are what the runtime needs, and may change.
"""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self, get_args

import structlog

from nca.memory_store import sharing
from nca.memory_store.agent.activity import UserActivity
from nca.memory_store.agent.remarks import Remarks
from nca.memory_store.agent.tasks import Tasks
from nca.memory_store.agent.tools import ToolCalls
from nca.memory_store.agent.turns import Turns
from nca.memory_store.browsing.counts import Counts
from nca.memory_store.browsing.memories import DEFAULT_PAGE, Browsing
from nca.memory_store.browsing.people import People
from nca.memory_store.browsing.search_box import SearchBox
from nca.memory_store.browsing.traces import Conversation, Page, Trace
from nca.memory_store.chat_messages import Said, all_have_ids, checked_messages
from nca.memory_store.clock import Clock, in_zone, system_clock
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.forgetting import subjects
from nca.memory_store.forgetting.erasure import Forgetting, Forgotten
from nca.memory_store.histories.histories import Histories
from nca.memory_store.knowledge import corrections
from nca.memory_store.knowledge.context.block import (
    ContextBlock,
    checked_tokens,
)
from nca.memory_store.knowledge.context.builder import ContextBuilder
from nca.memory_store.knowledge.context.records import DEFAULT_TOKENS
from nca.memory_store.knowledge.facts.records import Fact, FactKind
from nca.memory_store.knowledge.insights import Insight
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.portrait.index import PortraitIndex
from nca.memory_store.knowledge.portrait.selection import portrait
from nca.memory_store.knowledge.sleep.background import Background
from nca.memory_store.knowledge.sleep.steps import Sleeping, SleepReport
from nca.memory_store.metadata import Filter, checked_where
from nca.memory_store.operations import OperationTable, operation
from nca.memory_store.records import (
    Hit,
    Mode,
    Query,
    checked_moment,
    checked_text,
    encodable,
)
from nca.memory_store.search.encoder import Encoder, load_encoder
from nca.memory_store.search.search import Search
from nca.memory_store.settings import MemorySettings
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.storage.log import Selection
from nca.memory_store.storage.titles import Titles
from nca.memory_store.transfer.past_imports import PastImport, PastImports
from nca.memory_store.upkeep import Upkeep
from nca.memory_store.workspace.workspace import Workspace

if TYPE_CHECKING:
    from nca.memory_store.knowledge.sleep.own_model import Model
    from nca.memory_store.transfer.exporting import Destination
    from nca.memory_store.transfer.importing import Importable, ImportReport, Progress

MAX_RECALL = 1000

# Left alone, structlog prints every level to stdout, which belongs to the program that uses us.
if not structlog.is_configured():
    structlog.configure(
        wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING),
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )


class MemoryStore:
    """One user's memory, in one SQLite file. It needs no Ray, no server and no chat model."""

    # For a turn or a task.
    turns: Turns
    histories: Histories
    tools: ToolCalls
    tasks: Tasks
    workspace: Workspace
    activity: UserActivity
    remarks: Remarks
    # For work in the background.
    upkeep: Upkeep
    background: Background
    sleeping: Sleeping
    # For the user to look through.
    browsing: Browsing
    search_box: SearchBox
    people: People
    index: PortraitIndex
    titles: Titles
    past_imports: PastImports
    counts: Counts

    def __init__(
        self,
        path: Path,
        settings: MemorySettings,
        encoder: Encoder,
        clock: Clock = system_clock,
        *,
        user: str | None = None,
        others: Callable[[str], "MemoryStore | None"] | None = None,
    ) -> None:
        """In a folder, `user` is whose memory it is, and `others` opens a memory to share."""
        self.closed = False
        self._user = user
        self._others = others
        self._file = file = MemoryFile.open(path, settings, clock)
        self._knowledge = knowledge = Knowledge.open(Search.open(file, encoder))
        self.workspace = workspace = Workspace(knowledge.search)
        self._forgetting = forgetting = Forgetting(knowledge, workspace)
        self._contexts = ContextBuilder(knowledge)
        self.index = PortraitIndex(knowledge)

        self.turns = Turns(knowledge, workspace, self._contexts, forgetting.withdraw)
        self.histories = Histories(knowledge, workspace.journal, forgetting)
        self.tools = ToolCalls(knowledge, workspace, self.index)
        self.tasks = Tasks(knowledge, workspace)
        self.activity = UserActivity(knowledge, workspace)
        self.remarks = Remarks(knowledge)
        self.upkeep = Upkeep(knowledge, workspace, forgetting)
        self.background = Background(knowledge)
        self.sleeping = Sleeping(knowledge)
        self.browsing = Browsing(knowledge)
        self.search_box = SearchBox(knowledge)
        self.people = People(knowledge)
        self.titles = file.titles
        self.past_imports = PastImports(knowledge, forgetting)
        self.counts = Counts(knowledge, workspace)

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        *,
        settings: MemorySettings | None = None,
        encoder: Encoder | None = None,
        clock: Clock = system_clock,
    ) -> Self:
        """Open the file, or create it. `clock` is a function that gives the time, with a zone.

        An `encoder` has a `name`, a `width` and `encode(texts)`, which gives float32 rows of unit
        length.
        """
        settings = settings or MemorySettings()
        encoder = encoder or load_encoder(settings.encoder)
        return cls(Path(path).expanduser(), settings, encoder, clock)

    def close(self) -> None:
        """Close the file, as leaving a `with` block does."""
        self.closed = True
        self._file.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @operation(repeatable=all_have_ids)
    def remember(
        self,
        messages: Said | Iterable[Said],
        *,
        metadata: Filter | None = None,
        conversation: str | None = None,
    ) -> list[str]:
        """Store text, OpenAI-style messages or `Message`s, all or none, and return their ids.

        System prompts and messages with no text are left out. `metadata` and `conversation` go on
        every message, under its own.

        A message sent again under its `Message.id` stores nothing new, even if it was forgotten:
        the id returned then names no memory. Other text under that id is a `ConflictError`.
        """
        stored = self._knowledge.intake.remember(checked_messages(messages, metadata, conversation))
        self._note_name()
        return [message.id for message in stored]

    @operation(repeatable=True)
    def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        at: datetime | str | None = None,
        as_of: datetime | str | None = None,
        mode: Mode = "floodlight",
        where: Filter | None = None,
        after: datetime | str | None = None,
        before: datetime | str | None = None,
        conversation: str | None = None,
        shared: Sequence[str] | None = None,
    ) -> list[Hit]:
        """The memories that bear on a query, best first. Nothing is reinforced.

        `at` is the moment of asking, and `as_of` hides what was said later. `limit` may be up to
        1,000. `mode="spotlight"` gives one memory, or up to three for a question.
        """
        if not 1 <= limit <= MAX_RECALL:
            raise InvalidInputError(f"The limit must be between 1 and {MAX_RECALL:,}.")
        if mode not in get_args(Mode):
            raise InvalidInputError(f"The mode must be {' or '.join(get_args(Mode))}.")
        asked = Query(
            text=checked_text(query, "query"),
            limit=limit,
            at=self._moment(at),
            as_of=self._bound(as_of),
            mode=mode,
            since=self._bound(after),
            before=self._bound(before),
            conversation=conversation and encodable(conversation),
        )
        theirs = {
            name: other._searchable(where).recall(asked)
            for name, other in self._shared(shared).items()
        }
        return sharing.merged_hits(self._searchable(where).recall(asked), theirs, limit)

    @operation(repeatable=True)
    def context(
        self,
        message: str,
        *,
        tokens: int = DEFAULT_TOKENS,
        at: datetime | str | None = None,
        where: Filter | None = None,
        shared: Sequence[str] | None = None,
    ) -> ContextBlock:
        """What a model should know to answer a message, as text for its prompt.

        `at` is the moment of asking. Nothing is stored or reinforced.
        """
        tokens, text, now = checked_tokens(tokens), checked_text(message), self._moment(at)
        others = self._shared(shared)
        each = sharing.tokens_for_each(list(others), tokens)
        theirs = sharing.shared_blocks(
            {
                name: one.context(text, tokens=each, at=now, where=where)
                for name, one in others.items()
            }
        )
        left = tokens - sum(block.tokens for block in theirs)
        self._knowledge.intake.catch_up()
        own = self._contexts.for_message(text, left, now, checked_where(where))
        return sharing.joined_blocks([own, *theirs])

    def sleep(self, model: "Model | None" = None, *, calls: int | None = None) -> SleepReport:
        """Have a model read what is unread into facts, and renew the themes and the story.

        `model` is a `chat_model(...)`, or a function from OpenAI-style messages to the reply's
        text. `calls` limits the model's calls. What a failed call leaves, the next sleep reads.
        """
        from nca.memory_store.knowledge.sleep.own_model import finish, sleep_with

        return finish(sleep_with(self.sleeping, self._file.clock(), model, calls))

    @operation(repeatable=True)
    def facts(
        self,
        *,
        valid_at: datetime | str | None = None,
        kind: str | None = None,
        where: Filter | None = None,
    ) -> list[Fact]:
        """What holds now, or held at `valid_at`. Oldest first."""
        return _of_kind(self._within(where).facts.valid_at(self._moment(valid_at)), kind)

    @operation(repeatable=True)
    def fact_history(self, *, kind: str | None = None, where: Filter | None = None) -> list[Fact]:
        """Every fact that ever held. Oldest first."""
        return _of_kind(self._within(where).facts.history(), kind)

    @operation
    def edit_fact(self, id: str, text: str) -> Fact:
        """Correct a fact. It keeps its id, and no later reading undoes this."""
        return corrections.edit_fact(self._knowledge, id, text)

    @operation
    def remove_fact(self, id: str) -> None:
        """The fact goes for good. The messages that it rested on stay."""
        corrections.remove_fact(self._knowledge, id)

    @operation(repeatable=True)
    def themes(self, *, where: Filter | None = None) -> list[Insight]:
        """What several conversations are about together, as of the last sleep. Weightiest first."""
        return self._within(where).insights.themes()

    @operation(repeatable=True)
    def story(self, *, where: Filter | None = None) -> list[Insight]:
        """The story so far, a line for each period, as of the last sleep. Oldest first."""
        return self._within(where).insights.story()

    @operation(repeatable=True)
    def portrait(self, *, where: Filter | None = None) -> str:
        """What is most worth knowing of the user, as Markdown of under 10,000 tokens."""
        return portrait(self._within(where), self._moment(None))

    @operation(repeatable=True)
    def get(self, id: str, *, where: Filter | None = None) -> Trace:
        """One memory, with its four dimensions. One outside `where` is not found."""
        return Browsing(self._within(where)).get(id)

    @operation(repeatable=True)
    def memories(
        self,
        *,
        limit: int = DEFAULT_PAGE,
        cursor: str | None = None,
        conversation: str | None = None,
        where: Filter | None = None,
        after: datetime | str | None = None,
        before: datetime | str | None = None,
    ) -> Page:
        """One page, newest first. Pass its `next_cursor` to get the next."""
        selection = Selection(
            conversation=conversation and encodable(conversation),
            since=self._bound(after),
            before=self._bound(before),
        )
        return Browsing(self._within(where)).page(selection, limit, cursor)

    @operation(repeatable=True)
    def conversations(self) -> list[Conversation]:
        """Every conversation, the one last spoken in first."""
        return self.browsing.conversations()

    @operation
    def edit(self, id: str, text: str) -> Trace:
        """Correct a memory. It keeps its id and date, and its old text is forgotten."""
        self._forgetting.edit(id, text)
        return self.get(id)

    @operation
    def pin(self, id: str, pinned: bool = True) -> Trace:
        """A pinned memory never goes dormant."""
        self.browsing.pin(id, pinned)
        return self.get(id)

    @operation
    def forget(self, *ids: str) -> Forgotten:
        """Erase memories, the replies to them, and whatever else was drawn from them."""
        if not all(isinstance(id, str) for id in ids):
            raise InvalidInputError("Give each id as an argument of its own: forget(*ids).")
        return self._forgetting.forget(ids)

    @operation(repeatable=True)
    def about(self, subject: str, *, where: Filter | None = None) -> list[subjects.Memory]:
        """The memories to `forget` in order to forget a subject, oldest first. None is erased."""
        return self._forgetting.about(subject, self._searchable(where).file.log)

    @operation
    def forget_conversation(self, name: str) -> Forgotten:
        """Erase a conversation, and all that was derived from it."""
        return self._forgetting.forget_conversation(name)

    @operation
    def forget_all(self) -> Forgotten:
        """Empty the file in place. Other processes may have it open."""
        return self._forgetting.forget_all()

    @operation
    def import_file(
        self,
        file: "Importable",
        *,
        progress: "Progress | None" = None,
        name: str | None = None,
        mem0_user: str | None = None,
    ) -> "ImportReport":
        """Read notes, a MEMORY.md or an export of NCA, ChatGPT, Claude or Mem0.

        `progress` is called with the share done, from 0 to 1, and the number of messages met.
        `name` is a stream's file name, and `mem0_user` picks one user of a Mem0 dump. A cut-off
        file raises; if part of it was stored, that is `IncompleteImportError`, with a `report`.
        """
        from nca.memory_store.transfer import importing

        try:
            return importing.import_file(
                self._knowledge, self.workspace, file, progress, name, mem0_user
            )
        finally:
            self._note_name()

    @operation(repeatable=True)
    def imports(self) -> list[PastImport]:
        """The imports that can be undone, newest first."""
        return self.past_imports.all()

    @operation
    def forget_import(self, id: str) -> Forgotten:
        """Remove what an import added, and bring back what it replaced."""
        return self.past_imports.undo(id)

    @operation
    def export(self, to: "Destination", *, format: str = "jsonl") -> None:
        """Write the memory to a path, whole or not at all, or to a binary file.

        `format` is `jsonl`, which is lossless, `memory-md` or `workspace`. That last is a folder to
        read, and a ZIP of it if `to` is a binary file or ends in `.zip`.
        """
        from nca.memory_store.transfer import exporting

        exporting.export(self._knowledge, self.workspace, to, format)

    def _within(self, where: Filter | None) -> Knowledge:
        return self._knowledge.within(checked_where(where))

    def _searchable(self, where: Filter | None) -> Knowledge:
        self._knowledge.intake.catch_up()
        return self._within(where)

    def _shared(self, names: Sequence[str] | None) -> dict[str, "MemoryStore"]:
        """Less those in which nothing has been stored yet."""
        if not (names := sharing.checked_shared(names, self._user)):
            return {}
        if not self._others:
            raise InvalidInputError("`shared` names users of a folder: open it with MemoryFolder.")
        return {name: other for name in names if (other := self._others(name))}

    def _note_name(self) -> None:
        if self._user:
            self.upkeep.note_name(self._user)

    def _bound(self, moment: datetime | str | None) -> datetime | None:
        return self._moment(moment) if moment else None

    def _moment(self, moment: datetime | str | None) -> datetime:
        return in_zone(checked_moment(moment or self._file.clock()), self._file.settings.zone)


OPERATIONS = OperationTable(MemoryStore)


def _of_kind(facts: list[Fact], kind: str | None) -> list[Fact]:
    if kind not in (None, *get_args(FactKind)):
        raise InvalidInputError(f"The kind must be one of {', '.join(get_args(FactKind))}.")
    return [fact for fact in facts if kind in (None, fact.kind)]
