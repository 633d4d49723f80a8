"""Everything that is understood of a message as it is stored, with no chat model."""

from collections.abc import Iterable, Sequence

from nca.memory_store.knowledge.facts.provisional import line_as_fact, note_provisional
from nca.memory_store.knowledge.facts.table import Facts
from nca.memory_store.knowledge.graph.causes import Causes
from nca.memory_store.knowledge.graph.names import Names
from nca.memory_store.knowledge.reflex import Signs, estimate
from nca.memory_store.knowledge.segmenter import Segmenter
from nca.memory_store.knowledge.stretches import Stretches, is_written_as_fact
from nca.memory_store.records import Experience, LoggedMessage
from nca.memory_store.search.encoder import Encoder, Vectors
from nca.memory_store.search.encoding import Encoded
from nca.memory_store.settings import MemorySettings
from nca.memory_store.storage.log import Log
from nca.memory_store.text.emotion import feeling
from nca.memory_store.text.prose import prose
from nca.memory_store.text.topics import telling_words

TOOL_WEIGHT = 0.1


class Reader:
    """Call inside the write transaction."""

    def __init__(
        self,
        log: Log,
        names: Names,
        facts: Facts,
        stretches: Stretches,
        causes: Causes,
        segmenter: Segmenter,
        encoder: Encoder,
        settings: MemorySettings,
    ) -> None:
        self._log = log
        self._names = names
        self._facts = facts
        self._stretches = stretches
        self._settings = settings
        self._causes = causes
        self._segmenter = segmenter
        self._encoder = encoder

    def read(self, encoded: Sequence[Encoded]) -> list[Experience]:
        """Reading a message again changes nothing, and keeps what others derived from it."""
        unread = self._stretches.unread(one.message.seq for one in encoded)
        self._names.remove(unread)
        return [self._read(one.message, one.vector, one.message.seq in unread) for one in encoded]

    def remove(self, seqs: Iterable[int]) -> None:
        """Call before messages are deleted, edited or superseded."""
        seqs = list(seqs)
        self._names.remove(seqs)
        self._causes.remove(seqs)
        self._segmenter.remove(seqs)

    def _read(self, message: LoggedMessage, vector: Vectors, is_unread: bool) -> Experience:
        if message.role == "tool":  # it has no feelings, and its names are not the user's people
            return Experience(weight=TOOL_WEIGHT, producer="reflex")
        names = self._names.record(message) if is_unread else []
        said = (
            note_provisional(self._facts, self._names, message, self._settings) if is_unread else 0
        )
        if is_written_as_fact(message) and self._log.is_edited(message):
            # The edit took the line's fact, and its new words are one too.
            self._facts.add(line_as_fact(self._facts, message, "user"))
        if message.role == "user":
            self._causes.record(message)
        words = len(telling_words(message.text))
        surprise = self._segmenter.place(message, vector, words)
        felt = feeling(message.text, vector, self._encoder)
        signs = Signs(words, len(names), said, surprise)
        return estimate(" ".join(prose(message.text)), message.role, felt, signs)
