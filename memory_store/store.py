"""The public face of one user's memory."""

import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Self

from nca.memory_store.clock import Clock, in_zone, system_clock
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.parts import Parts
from nca.memory_store.records import Hit, Message, Mode, Query, checked_text
from nca.memory_store.search.encoder import Encoder, load_encoder
from nca.memory_store.settings import MemorySettings
from nca.memory_store.understanding.records import Fact

MAX_RECALL = 1000


class MemoryStore:
    """One user's memory, in one SQLite file. It needs no Ray, no server and no chat model."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        *,
        settings: MemorySettings | None = None,
        encoder: Encoder | None = None,
        clock: Clock = system_clock,
    ) -> Self:
        """Open the file, or create it."""
        settings = settings or MemorySettings()
        encoder = encoder or load_encoder(settings.encoder)
        return cls(Parts(Path(path).expanduser(), settings, encoder, clock))

    def close(self) -> None:
        self._parts.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def remember(self, messages: Iterable[Message]) -> list[str]:
        """Store messages and return their ids. A repeated `Message.id` stores nothing new."""
        return [message.id for message in self._parts.intake.remember(list(messages))]

    def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        at: datetime | None = None,
        as_of: datetime | None = None,
        mode: Mode = "floodlight",
    ) -> list[Hit]:
        """The memories that bear on a query, best first. Nothing is reinforced.

        `at` is the moment of asking, and `as_of` hides what was said later.
        """
        if not 1 <= limit <= MAX_RECALL:
            raise InvalidInputError(f"The limit must be between 1 and {MAX_RECALL:,}.")
        text = checked_text(query, "query")
        self._parts.intake.catch_up()
        hidden_after = self._moment(as_of) if as_of else None
        return self._parts.recall(
            Query(text=text, limit=limit, at=self._moment(at), as_of=hidden_after, mode=mode)
        )

    def facts(self, *, valid_at: datetime | None = None) -> list[Fact]:
        """What holds now, or held at `valid_at`."""
        return self._parts.facts.valid_at(self._moment(valid_at))

    def _moment(self, moment: datetime | None) -> datetime:
        return in_zone(moment or self._parts.clock(), self._parts.settings.zone)
