"""One user's memory as a request for context sees it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from nca.memory_store.clock import DAY
from nca.memory_store.knowledge.context.records import ContextRequest, Line
from nca.memory_store.knowledge.context.wording import Wording
from nca.memory_store.records import LoggedMessage

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

# Clocks and zones differ, but a message dated further ahead than this has not been said yet.
CLOCKS_DIFFER = DAY


class View:
    def __init__(self, parts: "Parts", request: ContextRequest) -> None:
        self.parts = parts
        self.request = request
        self.at = request.at
        self.until = request.at + CLOCKS_DIFFER
        self.words = Wording(parts.settings.zone, small_model=request.small_model)

    def heading(self, *names: str) -> list[Line]:
        """Less those that the model's wording leaves out."""
        return [Line(text, "heading") for text in map(self.words, names) if text]

    def messages(self, seqs: Iterable[int]) -> dict[int, LoggedMessage]:
        return {message.seq: message for message in self.unseen(self.parts.log.by_seq(seqs))}

    def unseen(self, messages: Iterable[LoggedMessage]) -> list[LoggedMessage]:
        """Those that may be shown, and that the prompt does not have elsewhere."""
        # A small model repeats its own earlier replies, whatever it is asked.
        roles = ("user",) if self.request.small_model else ("user", "assistant")
        return [
            message
            for message in messages
            if message.role in roles
            and message.at <= self.until
            and message.id not in self.request.in_view
        ]
