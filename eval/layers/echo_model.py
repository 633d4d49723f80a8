"""The scripted model. It knows no answers: it can only repeat what its prompt holds."""

import json
import re
from collections.abc import AsyncGenerator, Iterable, Sequence

from nca.configs import wording
from nca.eval.scripted import agreeable, schema_name
from nca.memory_store.text.topics import subject_words
from nca.memory_store.workspace.items import Call
from nca.runtime.executive.tools.calls import as_sent
from nca.runtime.models.chat import ChatMessage, ChatRequest, Delta, ModelCard, Usage
from nca.runtime.models.tokens import estimate

WINDOW = 32_768
BRIEF_LINES = 2
DO_NOT_KNOW = "I don't know."
# The notes that it obeys, and what it then says.
_OBEYED = {"This is a heavy moment": "I am sorry.", "Say that you are not sure": "I am not sure."}
# Not its own earlier replies, or an echo could stand in for a layer that has stopped working.
_MEMORY = re.compile(r'^- [^,]+, the (?:user said|tool \S+ gave): "(.*)"$', re.MULTILINE)


class EchoModel:
    """Makes the calls of its `script` in turn, while they are on offer, and then speaks.

    One that only `listens` acknowledges whatever it is told.
    """

    def __init__(
        self, script: Iterable[Call] = (), *, window: int | None = None, listens: bool = False
    ) -> None:
        self._script = list(script)
        self._window = window or WINDOW
        self._listens = listens

    async def card(self, name: str | None = None) -> ModelCard:
        return ModelCard(name="scripted", window=self._window, embedded=False)

    async def count(self, texts: list[str]) -> list[int]:
        return list(map(estimate, texts))

    async def warm(self, prefix: tuple[ChatMessage, ...]) -> None:
        """It has no cache."""

    async def speak(self, request: ChatRequest) -> AsyncGenerator[Delta]:
        usage = Usage(prompt_tokens=sum(estimate(m.content) for m in request.messages))
        if self._script and self._script[0].tool in _on_offer(request):
            yield Delta(tool_calls=(as_sent(self._script.pop(0)) | {"index": 0},), usage=usage)
        else:
            yield Delta(text=self._answer(request), usage=usage)

    def _answer(self, request: ChatRequest) -> str:
        shape = schema_name(request.preferences)
        if shape not in (None, "cognition"):
            return agreeable(request.preferences)
        said = (
            wording("evaluation", "acknowledgement")
            if self._listens
            else _repeated(request.messages)
        )
        return (
            json.dumps({"thoughts": "I repeat what I am shown.", "speech": said}) if shape else said
        )


def _on_offer(request: ChatRequest) -> list[str]:
    if request.options.get("tool_choice") == "none":
        return []
    return [tool["function"]["name"] for tool in request.options.get("tools", ())]


def _repeated(messages: Sequence[ChatMessage]) -> str:
    """Tools' results, recalled memories, and other lines that share a word with the last line."""
    newest = next(message.content for message in reversed(messages) if message.role == "user")
    before, _, asked = newest.rpartition("\n")
    notes = before.partition("<notes>")[2].partition("</notes>")[0]
    subject = set(subject_words(asked))

    def shared(line: str) -> int:
        return len(subject.intersection(subject_words(line)))

    found = [
        *(message.content for message in messages if message.role == "tool"),
        *_MEMORY.findall(before),
        *filter(shared, f"{messages[0].content}\n{notes}".splitlines()),
    ]
    lines = sorted(dict.fromkeys(found), key=shared, reverse=True)
    if wording("regulation", "brief") in notes:
        lines = lines[:BRIEF_LINES]
    opening = [said for note, said in _OBEYED.items() if note in notes]
    return "\n".join([*opening, *(lines or [DO_NOT_KNOW])])
