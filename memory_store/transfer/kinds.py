"""The kinds of record in an export. A new kind is one more row here."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from nca.memory_store.parts import Parts
from nca.memory_store.transfer import (
    corrections,
    derived,
    dumping,
    lines,
    prompts,
    versions,
    worked,
)
from nca.memory_store.transfer.restoring import Outcome, Restorer


class Kind(NamedTuple):
    line: type[lines.Line]
    dump: Callable[[Parts], Iterator[lines.Line]]
    restore: Callable[[Restorer, Any], Outcome]


# By `type`, in the order written. A record may refer only to those before it. Tombstones come
# last, so that they cannot keep out a message that was forgotten and then said anew.
KINDS = {
    # What another product's export shows of a conversation. Ours marks each message instead.
    "branch": Kind(versions.BranchLine, lambda _: iter(()), Restorer.branch),
    "message": Kind(lines.MessageLine, dumping.messages, Restorer.message),
    "conversation": Kind(versions.ConversationLine, versions.dump, Restorer.conversation),
    "names": Kind(lines.NamesLine, derived.names, derived.restore_names),
    "fact": Kind(lines.FactLine, derived.facts, derived.restore_fact),
    "stretch": Kind(lines.StretchLine, derived.stretches, derived.restore_stretch),
    "note": Kind(lines.NoteLine, derived.notes, derived.restore_note),
    "insight": Kind(lines.InsightLine, derived.insights, derived.restore_insight),
    # A line of a MEMORY.md. It is stored as a message and a note, and is exported as those.
    "entries": Kind(lines.EntriesLine, lambda _: iter(()), corrections.begin_file),
    "entry": Kind(lines.EntryLine, lambda _: iter(()), corrections.absorb),
    "turn": Kind(lines.TurnLine, dumping.turns, Restorer.turn),
    "prompt_text": Kind(lines.PromptTextLine, prompts.texts, prompts.restore_text),
    "prompt": Kind(lines.PromptLine, prompts.layouts, prompts.restore_layout),
    "workspace": Kind(lines.WorkspaceLine, worked.items, worked.restore_item),
    "outcome": Kind(lines.OutcomeLine, worked.verdicts, worked.restore_verdict),
    "tombstone_keys": Kind(
        lines.TombstoneKeysLine, dumping.tombstone_keys, Restorer.tombstone_keys
    ),
    "tombstone": Kind(lines.TombstoneLine, dumping.tombstones, Restorer.tombstone),
}
