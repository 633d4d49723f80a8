"""A restored backup must not bring back what the user has forgotten or corrected since."""

from collections import defaultdict
from pathlib import Path

from nca.memory_store.forgetting.erasure import Forgetting
from nca.memory_store.knowledge.corrections import retire_sources
from nca.memory_store.knowledge.facts.records import Change
from nca.memory_store.knowledge.facts.table import salvage_users_changes
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.records import LoggedMessage, Message
from nca.memory_store.storage.log import EVERYTHING, LogEntry, salvage_entries, salvage_entry
from nca.memory_store.storage.tombstones import salvage_tombstones


def replay_later_changes(restored: Knowledge, forgetting: Forgetting, live: Path) -> None:
    """Does to a backup what the user has done to the live file, as far as that can be read."""
    _forget_again(restored, forgetting, live)
    _correct_facts_again(restored, live)


def _forget_again(restored: Knowledge, forgetting: Forgetting, live: Path) -> None:
    """The restored file takes over the tombstones too, so that they hold for the next restore."""
    since, tombstones = salvage_tombstones(live), restored.file.tombstones
    if since.emptied_at > tombstones.emptied_at():
        forgetting.forget_all()
        tombstones.note_emptied(since.emptied_at)
    if not (since.keys and since.digests):
        return
    with restored.file.db.write():
        tombstones.learn(since.keys)
        if not sum(map(tombstones.add, since.digests)):
            return
    # The user's words first. The replies that went with them are no reason to redact others.
    for roles in (("user",), ("assistant", "tool")):
        said = (one for one in restored.file.log.messages(EVERYTHING) if one.role in roles)
        _erase(restored, forgetting, live, list(filter(tombstones.covers_stored, said)))


def _erase(
    restored: Knowledge, forgetting: Forgetting, live: Path, messages: list[LoggedMessage]
) -> None:
    """Each is deleted, edited or redacted, as it was in the live file."""
    gone, redacted = [], {}
    for message in messages:
        if (entry := salvage_entry(live, message.id)) is None:
            gone.append(message.seq)
            continue
        text, was_edited = entry
        if was_edited and restored.file.log.by_seq([message.seq]):
            forgetting.edit(message.id, text)
        elif text != message.text:
            redacted[message.seq] = text
    if gone:
        forgetting.forget_existing(gone)
    if redacted:
        forgetting.rewrite(redacted)


def _correct_facts_again(restored: Knowledge, live: Path) -> None:
    """A correction is a message and the changes that it made. A later one may correct it."""
    corrections: dict[str, list[Change]] = defaultdict(list)
    for change in salvage_users_changes(live):
        by = change.draws_on if change.op == "overruled" else (change.source,)
        corrections[by[0]].append(change)
    if not corrections:
        return
    entries, log = salvage_entries(live, corrections), restored.file.log
    with restored.file.db.write():
        stored = [
            _correct(restored, entries[id], changes)
            for id, changes in corrections.items()
            if id in entries and not log.by_id([id]) and _bears_on(restored, changes)
        ]
        restored.intake.admit(current := log.unchanged(stored))
    restored.intake.encode(current)


def _bears_on(restored: Knowledge, changes: list[Change]) -> bool:
    """A fact that was first learned after the backup is lost with it, corrected or not."""
    has_source = restored.file.log.by_id(change.source for change in changes)
    return bool(has_source) or any(restored.facts.has_matter(one.matter) for one in changes)


def _correct(restored: Knowledge, entry: LogEntry, changes: list[Change]) -> LoggedMessage:
    log, said = restored.file.log, entry.message
    fields = said.model_dump(include={"text", "at", "conversation", "metadata"})
    message, _ = log.append(Message(**fields), said.id)
    log.set_superseded([message.seq], entry.superseded)
    for change in changes:
        restored.facts.add(change)
    retire_sources(restored, log.by_id(one.source for one in changes if one.op == "overruled"))
    return message
