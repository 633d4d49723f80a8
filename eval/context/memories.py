"""Stores a history and sleeps on it. What a model has read is kept, so that a run resumes."""

import asyncio
import json
import shutil
from collections.abc import Sequence
from datetime import datetime
from hashlib import blake2b
from pathlib import Path

from nca.memory_store.async_store import AsyncMemoryStore
from nca.memory_store.errors import UnavailableError
from nca.memory_store.knowledge.sleep.run import sleep
from nca.memory_store.records import Message
from nca.memory_store.search.encoder import Encoder
from nca.memory_store.store import MemoryStore
from nca.runtime.cli.light_model import with_model
from nca.runtime.settings import Settings


class Memories:
    def __init__(self, folder: Path, settings: Settings, encoder: Encoder, *, read: bool) -> None:
        self.calls = 0
        self._folder = folder
        self._settings = settings
        self._encoder = encoder
        self._read = read

    def of(self, talk: Sequence[Message], messages: Sequence[Message], now: datetime) -> Path:
        """The talk is slept on once, and copied for each history that is added to it."""
        path = self._path([*talk, *messages])
        if not path.exists():
            unfinished = path.with_suffix(".unfinished")
            if talk and not unfinished.exists():
                shutil.copy(self.of((), talk, now), copy := path.with_suffix(".copy"))
                copy.replace(unfinished)
            self._sleep_on(unfinished, messages, now)
            unfinished.replace(path)
        return path

    def _sleep_on(self, path: Path, messages: Sequence[Message], now: datetime) -> None:
        with MemoryStore(path, self._settings.memory, self._encoder, lambda: now) as store:
            store.remember(messages)
            if not self._read:
                asyncio.run(sleep(AsyncMemoryStore(store).sleeping, None, now, depth="full"))
                return
            report = with_model(
                self._settings,
                AsyncMemoryStore(store),
                lambda memory, light: sleep(
                    memory.sleeping,
                    light,
                    now,
                    depth="full",
                    everything=True,
                    profile=light.profile,
                ),
            )
        self.calls += report.model_calls
        if report.unread:
            raise UnavailableError(
                f"The model left {report.unread:,} messages unread. {report.model_error or ''} "
                "Run it again to resume."
            )

    def _path(self, messages: Sequence[Message]) -> Path:
        reader = (self._settings.light or self._settings.reasoner).name if self._read else None
        identity = json.dumps([self._read, reader, *(m.model_dump_json() for m in messages)])
        return self._folder / f"{blake2b(identity.encode(), digest_size=8).hexdigest()}.db"
