"""Picks the speech out of a model's output as it streams, whatever shape that takes."""

import json
import re
from typing import Literal

from nca.memory_store.knowledge.answers import json_object_in
from nca.memory_store.records import encodable
from nca.runtime.loop.records import CognitionBlock, Deliberation, Thoughts

_FIELD = "|".join(CognitionBlock.model_fields)
_FENCE = r"(?:```[a-z]{0,5}\s{0,20})?"
_THINKING_OPENS = re.compile(r"<(think|thinking|thought|reasoning)>")
_BLOCK_OPENS = re.compile(rf'{_FENCE}\{{\s{{0,40}}"(?:{_FIELD})"\s{{0,9}}:', re.IGNORECASE)
_ANY_OBJECT_OPENS = re.compile(rf'\s*{_FENCE}\{{\s{{0,40}}"')
# The end of the text so far, if it could still grow into one of the openings above.
_MAY_OPEN = re.compile(
    rf'(?:<[a-z]{{0,9}}|`{{1,3}}[a-z]{{0,5}}\s{{0,20}}|{_FENCE}\{{\s{{0,40}}(?:"\w{{0,20}}"?\s{{0,9}})?)\Z'
)
_SPEECH_OPENS = re.compile(r'(?<!\\)"speech"\s*:\s*"', re.IGNORECASE)
# Whole characters of a JSON string. Half of an escaped surrogate pair waits for its other half.
_STRING_BODY = re.compile(
    r'(?:[^"\\]|\\[^u]|\\u(?![dD][89abAB])[0-9a-fA-F]{4}|\\u[0-9a-fA-F]{4}(?:\\u[0-9a-fA-F]{4}|(?=[^\\])))*'
)
_BAD_ESCAPE = re.compile(r'(\\["\\/bfnrtu])|\\')

Expected = Literal["block", "prose", "verbatim"]


class SpeechFilter:
    """`expected` is what the model was asked for. With `verbatim`, only thinking is held back."""

    def __init__(self, expected: Expected, *, continues: bool = False) -> None:
        self.speech = ""
        self._expected = expected
        # The space that opens a continuation parts it from the word before.
        self._continues = continues
        self._unread = ""
        self._thinking = ""
        self._thinking_apart = ""
        self._block = ""
        self._closing_tag = ""
        self._state: Literal["prose", "thinking", "block", "speech", "after"] = "prose"

    def feed(self, piece: str) -> str:
        """What may be spoken now."""
        self._unread += piece
        if self._state not in ("prose", "thinking"):
            self._block += piece
        before = len(self.speech)
        while self._read():
            pass
        return self.speech[before:]

    def finish(self) -> str:
        """What was held back in case it opened something, and did not."""
        before = len(self.speech)
        if self._state == "prose" and (self.speech or "{" not in self._unread or self._verbatim):
            self._say(self._unread)
        return self.speech[before:]

    @property
    def has_thought(self) -> bool:
        return bool((self._thinking_apart + self._thinking).strip())

    def feed_thinking(self, piece: str) -> None:
        """For a server that sends a model's thinking apart from its output."""
        self._thinking_apart += piece

    def deliberation(self) -> Deliberation | None:
        block = json_object_in(self._block)
        fields = {name: _as_text(block.get(name)) for name in Thoughts.model_fields}
        thinking = _as_text(self._thinking_apart + self._thinking)
        fields["thoughts"] = f"{thinking}\n\n{fields['thoughts']}".strip()
        return Deliberation.model_validate(fields) if any(fields.values()) else None

    @property
    def _verbatim(self) -> bool:
        return self._expected == "verbatim"

    def _read(self) -> bool:
        """Whether the state has changed, so that there may be more to read."""
        match self._state:
            case "prose":
                return self._read_prose()
            case "thinking":
                return self._read_thinking()
            case "block":
                return self._read_block()
            case "speech":
                self._read_speech()
        return False

    def _read_prose(self) -> bool:
        opening = self._first_opening()
        held = opening or _MAY_OPEN.search(self._unread)
        self._say(self._take(held.start() if held else len(self._unread)))
        if opening is None:
            return False
        if opening.re is _THINKING_OPENS:
            self._take(len(opening[0]))
            self._state, self._closing_tag = "thinking", f"</{opening[1]}>"
        else:
            self._state, self._block = "block", self._unread
        return True

    def _first_opening(self) -> re.Match[str] | None:
        # Thinking comes before speech. Later, such a tag is something the reply talks about.
        found = [None if self.speech else _THINKING_OPENS.match(self._unread.lstrip())]
        if found[0]:
            self._unread = self._unread.lstrip()
        if not self._verbatim:
            found.append(_BLOCK_OPENS.search(self._unread))
        if self._expected == "block" and not self.speech:
            found.append(_ANY_OBJECT_OPENS.match(self._unread))
        return next(filter(None, found), None)

    def _read_thinking(self) -> bool:
        self._thinking, closed, rest = self._unread.partition(self._closing_tag)
        if closed:
            self._state, self._unread = "prose", rest
        return bool(closed)

    def _read_block(self) -> bool:
        if opening := _SPEECH_OPENS.search(self._unread):
            self._take(opening.end())
            self._state = "speech"
        return opening is not None

    def _read_speech(self) -> None:
        body = _STRING_BODY.match(self._unread)
        escaped = _BAD_ESCAPE.sub(lambda m: m[1] or "", self._take(body.end() if body else 0))
        self._say(encodable(json.loads(f'"{escaped}"', strict=False)))
        if self._unread.startswith('"'):
            self._state = "after"

    def _take(self, count: int) -> str:
        taken, self._unread = self._unread[:count], self._unread[count:]
        return taken

    def _say(self, text: str) -> None:
        self.speech += text if self.speech or self._continues else text.lstrip()


def _as_text(value: object) -> str:
    text = " ".join(map(str, value)) if isinstance(value, list) else str(value or "")
    return encodable(text).strip()
