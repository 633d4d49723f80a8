"""Everything that is understood of a message as it is stored, with no chat model."""

from collections.abc import Iterable, Sequence

from nca.memory_store.language.emotion import feeling
from nca.memory_store.language.prose import prose
from nca.memory_store.language.statements import statements
from nca.memory_store.language.topics import telling_words
from nca.memory_store.records import Experience, LoggedMessage
from nca.memory_store.search.encoder import Encoder, Vectors
from nca.memory_store.search.encoding import Encoded
from nca.memory_store.understanding.causes import Causes
from nca.memory_store.understanding.facts import Facts
from nca.memory_store.understanding.names import Names
from nca.memory_store.understanding.reflex import Signs, estimate
from nca.memory_store.understanding.segmenter import Segmenter

TOOL_WEIGHT = 0.1
RULES = "rules/1"


class Reader:
    """Call inside the write transaction."""

    def __init__(
        self, names: Names, facts: Facts, causes: Causes, segmenter: Segmenter, encoder: Encoder
    ) -> None:
        self._names = names
        self._facts = facts
        self._causes = causes
        self._segmenter = segmenter
        self._encoder = encoder

    def read(self, encoded: Sequence[Encoded]) -> list[Experience]:
        """Reading a message again changes nothing, and keeps what others derived from it."""
        seqs = [one.message.seq for one in encoded]
        self._names.remove(seqs)
        self._facts.withdraw(seqs, RULES)
        return [self._read(one.message, one.vector) for one in encoded]

    def remove(self, seqs: Iterable[int]) -> None:
        """Call before messages are deleted, edited or superseded."""
        seqs = list(seqs)
        self._names.remove(seqs)
        self._facts.withdraw(seqs)
        self._causes.remove(seqs)
        self._segmenter.remove(seqs)

    def _read(self, message: LoggedMessage, vector: Vectors) -> Experience:
        if message.role == "tool":  # it has no feelings, and its names are not the user's people
            return Experience(weight=TOOL_WEIGHT, producer="reflex")
        names = self._names.record(message)
        said = statements(message.text, message.speaker) if message.role == "user" else []
        for statement in said:
            self._facts.add(statement, [message], statement.confidence, RULES)
        if message.role == "user":
            self._causes.record(message)
        words = len(telling_words(message.text))
        surprise = self._segmenter.place(message, vector, words)
        felt = feeling(message.text, vector, self._encoder)
        signs = Signs(words, len(names), len(said), surprise)
        return estimate(" ".join(prose(message.text)), message.role, felt, signs)
