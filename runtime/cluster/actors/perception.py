"""The actor that perceives each message."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime

import numpy as np

from nca.memory_store.agent.records import TextVectors
from nca.memory_store.clock import in_zone, system_clock
from nca.memory_store.search.encoder import Encoder, Vectors, load_encoder
from nca.runtime.cluster.actors.base import Actor
from nca.runtime.cluster.gathering import Outcomes, outcome_of
from nca.runtime.loop.perception.perceived import Perceived
from nca.runtime.loop.perception.reflex import perceive, views_of
from nca.runtime.settings import Settings

# A message and its time.
Said = tuple[str, datetime]


class PerceptionActor(Actor):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        self._encoder = load_encoder(settings.memory.encoder)
        self._reflex(("Load the encoder now, not in the first turn.", system_clock()), {})

    async def perceive(self, said: Said) -> Perceived:
        return self._reflex(said, {})

    async def perceive_together(self, several: list[Said]) -> AsyncGenerator[Outcomes]:
        """One pass over the encoder's weights serves many short messages."""
        known: dict[str, Vectors] = {}
        with suppress(Exception):  # each message then meets the encoder's trouble by itself
            views = [view for text, _ in several for view in views_of(text)]
            known = dict(zip(views, self._encoder.encode(views), strict=True))
        yield {place: outcome_of(self._reflex, said, known) for place, said in enumerate(several)}

    def _reflex(self, said: Said, known: Mapping[str, Vectors]) -> Perceived:
        (text, at), encoder = said, _Recording(self._encoder, known)
        local = in_zone(at, self.settings.memory.zone)
        percept = perceive(text, local, encoder, self.settings.focus.spotlight_charge)
        return Perceived(percept, TextVectors(encoder.name, encoder.made))


class _Recording:
    """An encoder that keeps what it has given, and need not make what is `known`."""

    def __init__(self, encoder: Encoder, known: Mapping[str, Vectors]) -> None:
        self.name, self.width = encoder.name, encoder.width
        self.made: dict[str, bytes] = {}
        self._encoder = encoder
        self._known = known

    def encode(self, texts: Sequence[str]) -> Vectors:
        if texts and all(text in self._known for text in texts):
            vectors = np.stack([self._known[text] for text in texts])
        else:
            vectors = self._encoder.encode(texts)
        self.made |= zip(texts, map(bytes, vectors), strict=True)
        return vectors
