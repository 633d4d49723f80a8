"""Export records for the prompts that the inspector shows."""

from collections.abc import Iterator

from nca.memory_store.knowledge.context import stored_lines, stored_prompts
from nca.memory_store.knowledge.context.records import Line
from nca.memory_store.parts import Parts
from nca.memory_store.transfer.derived import basis_of
from nca.memory_store.transfer.lines import PromptLine, PromptTextLine
from nca.memory_store.transfer.restoring import Outcome, Restorer


def texts(parts: Parts) -> Iterator[PromptTextLine]:
    for digest, line in stored_lines.all_lines(parts.file):
        basis = basis_of(parts.log.by_id(line.sources))
        yield PromptTextLine(type="prompt_text", digest=digest, basis=basis, **line._asdict())


def restore_text(restorer: Restorer, record: PromptTextLine) -> Outcome:
    """One that could bring back forgotten words is left out, and its prompts say so."""
    parts = restorer.parts
    is_intact = basis_of(parts.log.by_id(record.sources)) == record.basis
    if is_intact and (restorer.tombstones.is_empty or not record.untraced):
        stored_lines.keep_lines(
            parts.file,
            [Line(record.text, record.why, record.sources, record.fact, record.untraced)],
        )
    return Outcome.KNOWN


def layouts(parts: Parts) -> Iterator[PromptLine]:
    for turn, conversation, layout in stored_prompts.all_layouts(parts.db):
        yield PromptLine.model_validate(
            {"type": "prompt", "turn": turn, "conversation": conversation, "layout": layout}
        )


def restore_layout(restorer: Restorer, record: PromptLine) -> Outcome:
    stored_prompts.restore_layout(
        restorer.parts.db, record.turn, record.conversation, record.layout
    )
    return Outcome.KNOWN
