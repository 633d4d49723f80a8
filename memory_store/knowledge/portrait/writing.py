"""Entries as the text of a MEMORY.md."""

from collections.abc import Sequence
from datetime import datetime

from nca.memory_store.knowledge.portrait.entries import Entry, line_id
from nca.memory_store.knowledge.portrait.gathering import Known
from nca.memory_store.knowledge.portrait.sections import SECTIONS
from nca.memory_store.settings import PortraitSettings
from nca.memory_store.text.markdown import escaped, escaped_value
from nca.memory_store.text.sizes import tokens

AGENT = "nca"
NAME_CHARACTERS = 80
# Room for the header, the headings and the closing rules.
FRAME_TOKENS = 300


def document(
    kept: Sequence[Known],
    agent: str | None,
    owner: str | None,
    now: datetime,
    rules: PortraitSettings,
    file: str,
) -> str:
    """An import knows the file by its id."""
    names = {"agent": agent or AGENT, "owner": owner}
    head = "<!-- neocortex.md v1.0 -->\n" + "".join(
        f"<!-- {key}: {escaped_value(name[:NAME_CHARACTERS])} -->\n"
        for key, name in names.items()
        if name
    )
    head += f"<!-- consolidated: {now.date()} -->\n"
    body = "\n# Memory\n" + "".join(
        f"\n## {name}\n" + "".join(lines_of(k) for k in kept if k.entry.section == name)
        for name in SECTIONS
    )
    body += f"""
---
<!-- Consolidation rules:
- Max entries: {rules.max_entries}
- Max tokens: {rules.max_tokens:,}
- Prune: accessed=0 AND age>{rules.prune_after_days:g}d
- Compress: accessed<{rules.compress_under_accesses} AND age>{rules.compress_after_days:g}d
- Frequency: daily (light), weekly (deep), monthly (full)
-->
<!-- file: {file} -->
"""
    counts = "<!-- entries: {} | tokens: ~{:,} -->\n"
    size = tokens(head + counts.format(len(kept), tokens(head + body)) + body)
    return head + counts.format(len(kept), size) + body


def lines_of(known: Known) -> str:
    entry = known.entry
    return _line(entry) + "".join(f"  {_line(one)}" for one in entry.history)


def _line(entry: Entry) -> str:
    id = line_id(entry.text)
    # A later import must be able to find the message, by one of these two fields.
    source = entry.origin if id in entry.sources else entry.sources[0]
    fields = {
        "id": id,
        "updated": entry.updated.date(),
        "until": entry.until and entry.until.date(),
        "confidence": f"{entry.confidence:g}",
        "accessed": entry.accessed,
        "source": escaped_value(source),
    }
    comment = " | ".join(f"{key}: {value}" for key, value in fields.items() if value is not None)
    text = f"~~{escaped(entry.text)}~~" if entry.until else escaped(entry.text)
    return f"- {text} <!-- {comment} -->\n"
