"""What a task can observe of a turn, and how it came out."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from nca.eval.datasets.wordings import mentions
from nca.memory_store.records import Record
from nca.memory_store.workspace.items import Call
from nca.runtime.loop.phrasing import Phrasing
from nca.runtime.models.chat import ChatRequest, ModelRole

# Each is a claim, and whether it held.
Checks = Iterator[tuple[str, bool]]


def call(tool: str, **arguments: str) -> Call:
    return Call(tool=tool, arguments=json.dumps(arguments))


@dataclass(frozen=True)
class Heard:
    """A turn or a task from outside: each request with the model that it went to, and the reply."""

    speech: str
    requests: tuple[tuple[ModelRole, ChatRequest], ...]
    phrase: Phrasing
    embedded: bool
    id: str
    tools: tuple[str, ...] = ()
    halted: bool = False

    @property
    def model(self) -> ModelRole | None:
        return self.requests[-1][0] if self.requests else None

    @property
    def system(self) -> str:
        """Of the last request."""
        return self.requests[-1][1].messages[0].content if self.requests else ""

    @property
    def portrait(self) -> str:
        """The standing part of that, without the quoted background."""
        return self.system.partition(self.phrase.words("background_opens"))[0]

    @property
    def found(self) -> str:
        """All of the last request but its system message."""
        return self.prompt.removeprefix(self.system)

    @property
    def prompt(self) -> str:
        """All of the last request, which is the one that the reply answers."""
        return "\n".join(m.content for _, last in self.requests[-1:] for m in last.messages)

    def was_sent(self, text: str) -> bool:
        """In any request, be it in a message, a tool's description or a format."""
        return any(json.dumps(text)[1:-1] in json.dumps(r.model_dump()) for _, r in self.requests)

    def says(self, *wordings: str) -> bool:
        """Any one of them."""
        return mentions(self.speech, wordings)


class Result(Record):
    """With an `error`, a model call or the turn itself failed, and so did the task."""

    name: str
    category: str
    layers: tuple[int, ...]
    checks: dict[str, bool]
    # What the user said, and the reply.
    exchanges: tuple[tuple[str, str], ...]
    error: str | None = None

    @property
    def passed(self) -> bool:
        return self.error is None and all(self.checks.values())

    @property
    def verdict(self) -> str:
        if self.error:
            return f"failed: {self.error}"
        missed = [claim for claim, held in self.checks.items() if not held]
        return f"failed, as it is not so that {'; '.join(missed)}" if missed else "passed"
