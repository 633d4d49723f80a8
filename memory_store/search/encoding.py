"""From texts to vectors: one for each sentence, summed into one for each passage."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise

import numpy as np

from nca.memory_store.records import LoggedMessage
from nca.memory_store.search.encoder import Vectors, unit
from nca.memory_store.settings import SearchSettings
from nca.memory_store.text.sentences import Place, passages, pieces_to_encode

Embed = Callable[[Sequence[str]], Vectors]


@dataclass(frozen=True)
class Encoded:
    """`vector` stands for the whole message, and `passages` for those of the given `numbers`."""

    message: LoggedMessage
    vector: Vectors
    numbers: Sequence[int]
    passages: Vectors
    sentences: Vectors


def pieces_of(message: LoggedMessage, settings: SearchSettings) -> dict[int, list[str]]:
    """What is encoded, by passage. A reply keeps to one subject, so it is not cut as finely."""
    if message.role == "user":
        return {
            n: pieces_to_encode(t) for n, t in ends_of(message.text, settings.user_passages).items()
        }
    most = settings.tool_passages if message.role == "tool" else settings.assistant_passages
    return {n: [text] for n, text in ends_of(message.text, most).items()}


def places_of(message: LoggedMessage, settings: SearchSettings) -> list[Place]:
    """Where each of those pieces lies in the message."""
    whole, places = passages(message.text), list[Place]()
    for number, pieces in pieces_of(message, settings).items():
        places += pairwise(accumulate(map(len, pieces), initial=whole[number][0]))
    return places


def encode_messages(
    messages: Sequence[LoggedMessage], embed: Embed, settings: SearchSettings
) -> list[Encoded]:
    if not messages:
        return []
    chosen = [pieces_of(message, settings) for message in messages]
    vectors = iter(sentence_vectors([p for pieces in chosen for p in pieces.values()], embed))
    encoded = []
    for message, pieces in zip(messages, chosen, strict=True):
        sentences = list(islice(vectors, len(pieces)))
        sums = np.stack(list(map(summed, pieces.values(), sentences)))
        whole = sums[0] if len(sums) == 1 else unit(sums.sum(axis=0))
        encoded.append(Encoded(message, whole, list(pieces), sums, np.concatenate(sentences)))
    return encoded


def encode_query(texts: Sequence[str], embed: Embed) -> Vectors:
    """Cut as a message is, so that the encoder's work to store a turn serves to recall by it."""
    pieces = [pieces_to_encode(text) for text in texts]
    return np.stack(list(map(summed, pieces, sentence_vectors(pieces, embed))))


def ends_of(text: str, most: int) -> dict[int, str]:
    """A long text's opening and closing passages, by number."""
    places = passages(text)
    numbers = list(range(len(places)))
    del numbers[most - most // 4 : max(0, len(places) - most // 4)]
    return {number: text[slice(*places[number])] for number in numbers}


def sentence_vectors(groups: Sequence[Sequence[str]], embed: Embed) -> list[Vectors]:
    vectors = embed([piece for group in groups for piece in group])
    return np.split(vectors, np.cumsum([len(group) for group in groups[:-1]], dtype=np.intp))


def summed(pieces: Sequence[str], vectors: Vectors) -> Vectors:
    if len(pieces) == 1:
        only: Vectors = vectors[0]
        return only
    return unit(np.array([len(piece) for piece in pieces], np.float32) @ vectors)
