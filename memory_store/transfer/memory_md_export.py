"""Writes a memory as a MEMORY.md, and notes its lines, so that an import can tell what changed."""

from collections.abc import Sequence
from datetime import datetime

from nca.memory_store.knowledge.facts.records import digest
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.portrait.collect import gather
from nca.memory_store.knowledge.portrait.entries import SourcedEntry, line_id, lines_of
from nca.memory_store.knowledge.portrait.sections import SECTIONS
from nca.memory_store.knowledge.portrait.selection import fitted
from nca.memory_store.settings import PortraitSettings
from nca.memory_store.text.markdown import escaped_value
from nca.memory_store.text.sizes import tokens
from nca.memory_store.transfer.memory_md_files import MemoryMdFiles

AGENT = "nca"
NAME_CHARACTERS = 80


def memory_md(knowledge: Knowledge) -> str:
    now, rules = knowledge.file.clock(), knowledge.file.settings.portrait
    known = gather(knowledge, now)
    kept = fitted(known, now, rules, rules.max_tokens)
    agent = next((k.agent for k in reversed(known) if k.agent), None)
    owner = next((k.owner for k in reversed(known) if k.owner), None)
    ids = [line_id(k.entry.text) for k in kept]
    file = digest(*sorted(ids))
    shown = zip(ids, (k.fact or k.insight for k in kept), strict=True)
    files = MemoryMdFiles(knowledge.file)
    files.add_lines(file, [files.line_for(id, id, item) for id, item in shown if item])
    return _document(kept, agent, owner, now.astimezone(knowledge.file.settings.zone), rules, file)


def _document(
    kept: Sequence[SourcedEntry],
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
