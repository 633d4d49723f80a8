"""Memories of any size to measure on: filler, with real conversations among it to ask about."""

import random
import shutil
from collections.abc import Iterator
from datetime import timedelta
from hashlib import blake2b
from itertools import chain, islice
from pathlib import Path

from rich.console import Console
from rich.progress import track

from nca.eval.bench.store_text import Memoised, material, messages
from nca.eval.datasets import load
from nca.eval.datasets.records import Question
from nca.eval.retrieval.vector_cache import CachedEncoder
from nca.memory_store.records import Message
from nca.memory_store.search.encoder import load_encoder
from nca.memory_store.settings import MemorySettings
from nca.memory_store.storage.disk import explained, make_folder
from nca.memory_store.store import MemoryStore

SENTENCES = 10_000
# A million messages then span under three years.
BETWEEN_CONVERSATIONS = timedelta(minutes=30)
BEFORE_NEEDLES = 1000
FILL_BATCH = 1000
# Messages take turns among so many values of one key of metadata.
APPS = 100


class Haystack:
    """`text` gives the filler's sentences, and `needles` histories whose questions cite evidence.

    The filler is spoken by the people of those histories, so that a name gives little away.
    """

    def __init__(
        self, folder: Path, settings: MemorySettings, text: Path | None, needles: Path | None
    ) -> None:
        with explained(folder):
            self.folder = make_folder(folder)
        self._cache = CachedEncoder(load_encoder(settings.encoder), folder / "vectors.cache")
        self.filler = Memoised(self._cache)
        self.needles, self.questions = _needles(needles) if needles else ([], [])
        self.material = material(text, SENTENCES)
        if speakers := list(dict.fromkeys(message.speaker for message in self.needles)):
            self.material = self.material._replace(speakers=speakers)
        self._settings = settings
        # Stores of other text, or of another encoder, may be kept in the same folder.
        made_of = repr((settings.encoder, self.material, self.needles))
        self.name = blake2b(made_of.encode(errors="replace"), digest_size=4).hexdigest()

    def close(self) -> None:
        self._cache.close()

    def has_needles(self, size: int) -> bool:
        return bool(self.questions) and size >= BEFORE_NEEDLES + len(self.needles)

    def asked(self) -> list[str]:
        """Every question, in a fixed order."""
        texts = list(dict.fromkeys([*self.material.questions, *(q.text for q in self.questions)]))
        random.Random(0).shuffle(texts)
        return texts

    def messages(self) -> Iterator[Message]:
        """Endless."""
        filler = messages(self.material, BETWEEN_CONVERSATIONS)
        said = chain(islice(filler, BEFORE_NEEDLES), self.needles, filler)
        for number, message in enumerate(said):
            yield message.model_copy(update={"metadata": {"app": number % APPS}})

    def file(self, size: int) -> Path:
        """It holds the first so many messages. A fill that was cut short goes on from there."""
        path = self.folder / f"{size}.{self.name}"
        if path.exists():
            return path
        draft = path.with_name(f"{path.name}.draft")
        kept = (int(one.stem) for one in self.folder.glob(f"*.{self.name}"))
        if (smaller := [other for other in kept if other < size]) and not draft.exists():
            shutil.copyfile(self.file(max(smaller)), copy := draft.with_suffix(".copy"))
            copy.rename(draft)
        with MemoryStore.open(draft, settings=self._settings, encoder=self.filler) as memory:
            while memory.upkeep.encode():
                pass
            stored = sum(conversation.messages for conversation in memory.conversations())
            rest, starts = islice(self.messages(), stored, size), range(stored, size, FILL_BATCH)
            doing, console = f"Storing {size:,} traces", Console(stderr=True)
            for _ in track(starts, doing, console=console, transient=True):
                memory.remember(islice(rest, FILL_BATCH))
        return draft.rename(path)


def _needles(path: Path) -> tuple[list[Message], list[Question]]:
    """With each history's name before its ids, since they are unique only within it."""
    said, asked = list[Message](), list[Question]()
    for history in load(path).histories:
        for message in history.messages:
            own = {
                name: f"{history.id} {getattr(message, name)}" for name in ("id", "conversation")
            }
            said.append(message.model_copy(update=own))
        for question in history.questions:
            if question.evidence and not question.abstain:
                evidence = frozenset(f"{history.id} {id}" for id in question.evidence)
                asked.append(question.model_copy(update={"evidence": evidence}))
    return said, asked
