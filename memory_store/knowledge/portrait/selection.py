"""The entries that fit, by the format's rules for pruning, compressing and size."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from nca.memory_store.clock import DAY
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.portrait.collect import gather
from nca.memory_store.knowledge.portrait.entries import Entry, SourcedEntry, lines_of
from nca.memory_store.knowledge.portrait.sections import HIGH_STABILITY, SECTIONS
from nca.memory_store.settings import PortraitSettings
from nca.memory_store.text.prose import prose
from nca.memory_store.text.sizes import cut_to, tokens

MOST_HISTORY = 3
# Room for a file's header, headings and closing rules.
FRAME_TOKENS = 300
NEVER_PRUNED = ("constraint", "instruction", "plan", "promise")


def portrait(knowledge: Knowledge, now: datetime) -> str:
    """What holds, by section, without metadata or history."""
    rules = knowledge.file.settings.portrait
    kept = [k.entry for k in fitted(gather(knowledge, now), now, rules, rules.target_tokens)]
    sections = {
        name: "".join(f"- {e.text}\n" for e in kept if e.section == name and not e.until)
        for name in SECTIONS
    }
    return "\n".join(f"## {name}\n{lines}" for name, lines in sections.items() if lines)


def fitted(
    known: Sequence[SourcedEntry], now: datetime, rules: PortraitSettings, cap: int
) -> list[SourcedEntry]:
    """Each section first fills its own share. What room is left goes to the best of the rest."""
    ranked = sorted((k for k in known if not _is_pruned(k, now, rules)), key=_weightiest)
    # The user's own lines come first, so that a file that was within the limits stays whole.
    ranked.sort(key=lambda k: k.note is None)
    offered: Counter[str] = Counter()
    candidates = []
    for k in ranked:
        offered[k.entry.section] += 1
        if offered[k.entry.section] <= rules.max_entries:
            short = replace(k, entry=condensed(k, now, rules))
            candidates.append((short, tokens(lines_of(short))))
    kept: dict[int, SourcedEntry] = {}
    spent: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for within_shares in (True, False):
        for place, (k, size) in enumerate(candidates):
            section, is_own = k.entry.section, k.note is not None
            room = (cap if is_own else min(cap, rules.target_tokens)) - FRAME_TOKENS
            share = SECTIONS[section].share if within_shares and not is_own else 1
            if (
                place not in kept
                and len(kept) < rules.max_entries
                and counts[section] < share * rules.max_entries
                and spent.total() + size <= room
                and spent[section] + size <= share * room
            ):
                kept[place] = k
                spent[section] += size
                counts[section] += 1
    return sorted(kept.values(), key=_as_written)


def condensed(known: SourcedEntry, now: datetime, rules: PortraitSettings) -> Entry:
    """A gist, and less once it is old and seldom used. The user's own lines are whole till then."""
    entry = known.entry
    is_stale = (
        not known.pinned
        and entry.accessed < rules.compress_under_accesses
        and now - known.learned > rules.compress_after_days * DAY
    )
    if known.note and not is_stale:
        return entry
    _, gist, compressed = wordings(entry.text, rules)
    text, history = (compressed, 1) if is_stale else (gist, MOST_HISTORY)
    return entry.model_copy(update={"text": text, "history": entry.history[:history]})


def wordings(text: str, rules: PortraitSettings) -> tuple[str, str, str]:
    """Whole, as a gist, and compressed. Most gists are short, so a few may be twice the size."""
    if tokens(text) <= rules.gist_tokens // 2:
        return text, text, text
    return text, cut_to(text, 2 * rules.gist_tokens), cut_to(_opening(text), rules.gist_tokens)


def _opening(text: str) -> str:
    """Its first sentence, or of a line of the story, the first moment."""
    moment, more, _ = text.partition('"; ')
    return f'{moment}"' if more else text if '"' in text else next(iter(prose(text)), text)


def _is_pruned(known: SourcedEntry, now: datetime, rules: PortraitSettings) -> bool:
    return (
        not known.pinned
        and not (known.fact and known.fact.kind in NEVER_PRUNED and not known.entry.until)
        and SECTIONS[known.entry.section].stability < HIGH_STABILITY
        and not known.entry.accessed
        and now - known.learned > rules.prune_after_days * DAY
    )


def _as_written(known: SourcedEntry) -> tuple[bool, int, float, tuple[bool, float, str]]:
    """The user's own lines as they stood, then facts, themes and the story in its order."""
    insight = known.insight
    place = insight.start.timestamp() if insight and insight.kind == "story" else bool(insight)
    return known.note is None, known.note or 0, place, _weightiest(known)


def _weightiest(known: SourcedEntry) -> tuple[bool, float, str]:
    return not known.pinned, -known.entry.weight, known.entry.text
