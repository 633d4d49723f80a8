"""Works out what must change in the replies, tool results and records that saw a message."""

import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from nca.memory_store.forgetting.provenance import Provenance, Seen
from nca.memory_store.forgetting.repeats import Repeats
from nca.memory_store.records import LoggedMessage, encodable
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.storage.tombstones import FORGOTTEN
from nca.memory_store.workspace.items import Items, Task

# Keys of stored JSON that hold no prose, and that its typed records need as they are.
_STRUCTURAL = frozenset(
    {"id", "source_id", "sources", "conversation", "role", "at", "start", "end"}
    | {"submind", "mode", "kind", "depth", "emotion", "domain", "model", "recall", "arousal"}
    | {"message", "owner", "runner", "state", "tool", "tools", "output", "day"}
    | {"raised_by", "confirmed_by"}
)
_ESCAPES = re.compile(r"(?:\\{1,4}(?:u[0-9a-fA-F]{4}|[nrt]))+")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)?")

Key = TypeVar("Key")


class Redaction:
    """It only reads, and must do so while the forgotten messages' rows and links still exist."""

    def __init__(self, file: MemoryFile, items: Items, repeats: Repeats) -> None:
        self._file = file
        self._items = items
        self._repeats = repeats
        self._provenance = Provenance(file, repeats.forgotten, items.conversations_with(Task))
        # Replies that go whole, and the new text of other messages by `seq`.
        self.answers: list[LoggedMessage] = []
        self.texts: dict[int, str] = {}
        # Of every message that goes or changes.
        self._ids = {message.id for message in repeats.forgotten}
        self._follow_messages()
        # By key: each turn's new inspection and deliberation, and each item's new body, if any.
        self.turns = self._scrubbed_turns()
        self.workspace = self._scrubbed_workspace()

    def _follow_messages(self) -> None:
        for seq, seen, is_answer in self._provenance.walk():
            for message in self._file.log.by_seq([seq]):
                if is_answer:
                    self.answers.append(message)
                elif (text := self._redact(message.text, seen, seq=seq)) != message.text:
                    self.texts[seq] = text
                else:
                    continue
                self._ids.add(message.id)
                self._provenance.pass_on(seq, seen)

    def _scrubbed_turns(self) -> dict[int, tuple[str | None, str | None]]:
        turns, seen_by = self._file.turns, self._provenance.messages
        own = {one.seq for one in (*self._repeats.forgotten, *self.answers) if one.position}
        changes: dict[int, tuple[str | None, str | None]] = {}
        for key, message, reply in turns.links(own | _exposed(seen_by)):
            if message in own or reply in own:
                changes[key] = None, None
            elif seen := seen_by.get(message or 0, 0) | seen_by.get(reply or 0, 0):
                inspection, deliberation = turns.records(key)
                # What a model wrote in an inspection names its sources, and goes with them.
                scrubbed = (
                    inspection and self._scrub(inspection, seen, by_meaning=False),
                    deliberation and self._scrub(deliberation, seen),
                )
                if scrubbed != (inspection, deliberation):
                    changes[key] = scrubbed
        return changes

    def _scrubbed_workspace(self) -> dict[int, str | None]:
        provenance = self._provenance
        changes: dict[int, str | None] = {}
        items = self._items.steps_and_those_of(
            _exposed(provenance.conversations), _exposed(provenance.messages)
        )
        for key, kind, conversation, message, body in items:
            if message and conversation not in provenance.unrecorded:
                seen = provenance.messages.get(message, 0)
            else:
                seen = provenance.conversations.get(conversation or "", 0)
            scrubbed = self._scrub(body, seen) if seen else body
            if kind == "step" and self._quotes(step := json.loads(scrubbed)):
                scrubbed = json.dumps(step | {"remark": FORGOTTEN, "sources": []})
            if scrubbed != body:
                # A call that is no longer the one the user saw must never run.
                changes[key] = None if kind == "halt" else scrubbed
        return changes

    def _redact(self, text: str, seen: Seen, *, seq: int = 0, by_meaning: bool = True) -> str:
        """A call's arguments and results are often JSON, whose escapes would hide a word."""
        redact = partial(self._repeats.redact, seen=seen, by_meaning=by_meaning)
        plain = _ESCAPES.sub(_unescaped, text)
        if plain != text and (redacted := redact(plain)) != plain:
            return redacted
        return redact(text, seq=seq)

    def _scrub(self, text: str, seen: Seen, *, by_meaning: bool = True) -> str:
        value = json.loads(text)
        scrubbed = self._scrubbed(value, partial(self._redact, seen=seen, by_meaning=by_meaning))
        return text if scrubbed == value else json.dumps(scrubbed)

    def _scrubbed(self, value: Any, redact: Callable[[str], str]) -> Any:
        """The same shape, less the copies of messages that change, and what cites them."""
        if isinstance(value, dict):
            if "passage" in value:  # a recalled copy of a message that stays as it is
                return value
            return {
                key: item if key in _STRUCTURAL else self._scrubbed(item, redact)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._scrubbed(item, redact) for item in value if not self._quotes(item)]
        is_prose = isinstance(value, str) and not _TIMESTAMP.fullmatch(value)
        return redact(value) if is_prose else value

    def _quotes(self, item: Any) -> bool:
        if not isinstance(item, dict):
            return False
        sources = item.get("sources")
        cited = [item.get("id"), *(sources if isinstance(sources, list) else ())]
        return not self._ids.isdisjoint(map(str, cited))


def _exposed(seen_by: Mapping[Key, Seen]) -> set[Key]:
    return {key for key, seen in seen_by.items() if seen}


def _unescaped(escapes: re.Match[str]) -> str:
    return encodable(json.loads('"' + re.sub(r"\\+", r"\\", escapes[0]) + '"'))
