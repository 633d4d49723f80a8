"""The prompts that the inspector shows."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from nca.memory_store.knowledge.context import stored_lines, stored_prompts
from nca.memory_store.knowledge.context.records import Line, Why
from nca.memory_store.records import (
    Name,
    Words,
)
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.transfer.records.base import (
    ExportRecord,
    Restored,
    basis_of,
)

Piece = (
    Annotated[int, Field(strict=True, gt=-(2**53), lt=2**63)]
    | Annotated[str, Field(pattern=r"^\s*$")]
)


class PromptTextRecord(ExportRecord):
    """A line of some prompts, which name it by `digest`. `basis` is as for a derived record."""

    type: str = "prompt_text"
    digest: int
    text: Words
    why: Why
    sources: tuple[Name, ...] = ()
    basis: Name
    fact: Name | None = None
    untraced: bool = False


class PromptRecord(ExportRecord):
    """Each message is a role and its pieces: a digest, white space, or minus a length left out."""

    type: str = "prompt"
    turn: Name
    conversation: Name
    layout: tuple[tuple[Literal["system", "user", "assistant", "tool"], tuple[Piece, ...]], ...]


class PromptTransfer:
    def __init__(self, file: MemoryFile) -> None:
        self._file = file

    def dump_texts(self) -> Iterator[PromptTextRecord]:
        for digest, line in stored_lines.all_lines(self._file):
            basis = basis_of(self._file.log.by_id(line.sources))
            yield PromptTextRecord(digest=digest, basis=basis, **line._asdict())

    def restore_text(self, record: PromptTextRecord) -> Restored:
        """One that could bring back forgotten words is left out, and its prompts say so."""
        is_intact = basis_of(self._file.log.by_id(record.sources)) == record.basis
        if is_intact and (self._file.tombstones.is_empty or not record.untraced):
            line = Line(record.text, record.why, record.sources, record.fact, record.untraced)
            stored_lines.keep_lines(self._file, [line])
        return Restored.KNOWN

    def dump_layouts(self) -> Iterator[PromptRecord]:
        for turn, conversation, layout in stored_prompts.all_layouts(self._file.db):
            fields = {"turn": turn, "conversation": conversation, "layout": layout}
            yield PromptRecord.model_validate(fields)

    def restore_layout(self, record: PromptRecord) -> Restored:
        db = self._file.db
        stored_prompts.restore_layout(db, record.turn, record.conversation, record.layout)
        return Restored.KNOWN
