"""Text in, unit vectors out."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import structlog
from numpy.typing import NDArray

from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.memory_store.records import encodable
from nca.memory_store.search import hub
from nca.memory_store.search.bert import Bert
from nca.memory_store.search.onnx_network import OnnxNetwork

Vectors = NDArray[np.float32]
Tokens = NDArray[np.int64]
# Token ids and their mask, to one state per token.
Network = Callable[[Tokens, Tokens], Vectors]

MAX_TOKENS = 256
# More than MAX_TOKENS can cover, so that a huge text is not tokenised only to be cut.
MAX_CHARACTERS = 8 * MAX_TOKENS
# Larger batches leave the processor's cache, and run slower in more memory.
BATCH_TOKENS = 512
RECENT_TEXTS = 64
# More texts than this are an import, not a turn.
TURN_TEXTS = 16

logger = structlog.get_logger()


class Encoder(Protocol):
    """`name` identifies the vector space: a store is re-encoded when it changes."""

    @property
    def name(self) -> str: ...

    @property
    def width(self) -> int: ...

    def encode(self, texts: Sequence[str]) -> Vectors:
        """One row of unit length for each text."""


def unit(vectors: NDArray[Any]) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)


class Model(NamedTuple):
    repo: str
    width: int
    # What `network` is built from, in the order that it takes them.
    files: tuple[str, ...]
    network: Callable[..., Network]


class SentenceEncoder:
    """A mean-pooled transformer, loaded on first use. Safe to share between threads."""

    def __init__(self, model: Model) -> None:
        self.name = model.repo
        self.width = model.width
        # How many of the latest texts' vectors it keeps.
        self.recent_texts = RECENT_TEXTS
        self._model = model
        self._lock = threading.Lock()
        self._loaded: tuple[Any, Network] | None = None
        # A turn encodes its message to store it, to perceive it and to recall by it.
        self._recent: OrderedDict[bytes, bytes] = OrderedDict()

    def encode(self, texts: Sequence[str]) -> Vectors:
        cut = list(map(_cut, texts))
        if not 0 < len(cut) <= TURN_TEXTS:
            return self._encode(cut)
        with self._lock:
            known = {text: self._recent.get(_digest(text), b"") for text in cut}
        if missing := [text for text, vector in known.items() if not vector]:
            known |= zip(missing, map(bytes, self._encode(missing)), strict=True)
        self.keep(known)
        joined = bytearray().join(known[text] for text in cut)
        return np.frombuffer(joined, np.float32).reshape(len(cut), self.width)

    def keep(self, vectors: Mapping[str, bytes]) -> None:
        """Takes the float32 vectors of these texts as known, for a while."""
        with self._lock:
            for text, vector in vectors.items():
                # By digest, so that no user's text outlives its turn here.
                self._recent[key := _digest(_cut(text))] = vector
                self._recent.move_to_end(key)
            while len(self._recent) > self.recent_texts:
                self._recent.popitem(last=False)

    def _encode(self, texts: Sequence[str]) -> Vectors:
        tokenizer, network = self._load()
        tokens = [tokenizer.encode(text).ids for text in texts]
        vectors = np.empty((len(texts), self.width), np.float32)
        for batch in _batches([len(ids) for ids in tokens]):
            ids = np.zeros((len(batch), len(tokens[batch[-1]])), np.int64)
            mask = np.zeros_like(ids)
            for row, text in enumerate(batch):
                ids[row, : len(tokens[text])] = tokens[text]
                mask[row, : len(tokens[text])] = 1
            vectors[batch] = (mask[:, None].astype(np.float32) @ network(ids, mask))[:, 0]
        return unit(vectors)

    def _load(self) -> tuple[Any, Network]:
        with self._lock:
            if self._loaded is None:
                try:
                    tokenizer, *weights = _download(self._model)
                    self._loaded = _tokenizer(tokenizer), self._model.network(*weights)
                except UnavailableError:
                    raise
                except Exception as error:  # both libraries raise bare exceptions
                    raise UnavailableError(
                        f"Cannot load the encoder {self.name}: its files may be damaged. Remove "
                        f"them with `hf cache rm model/{self.name}` and try again."
                    ) from error
            return self._loaded


def _cut(text: str) -> str:
    return encodable(text[:MAX_CHARACTERS])


def _digest(text: str) -> bytes:
    """A sentence comes with the space after it or without, which makes no token."""
    return blake2b(text.removesuffix(" ").encode(), digest_size=16).digest()


def _batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Texts of like length go together, shortest first, so that little is padding."""
    batch: list[int] = []
    for text in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[text] > BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(text)
    if batch:
        yield batch


def _download(model: Model) -> list[Path]:
    return [hub.fetch(model.repo, file) for file in ("tokenizer.json", *model.files)]


def _tokenizer(path: Path) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.encode_special_tokens = True  # "[SEP]" in a message is only text
    return tokenizer


MODELS = {
    "english": Model("Xenova/all-MiniLM-L6-v2", 384, ("onnx/model.onnx",), OnnxNetwork),
    "multilingual": Model(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        384,
        ("config.json", "model.safetensors"),
        Bert,
    ),
}


@cache
def load_encoder(name: str) -> SentenceEncoder:
    """One per process, which costs nothing until it first encodes."""
    return SentenceEncoder(_model(name))


def warm_up(encoder: Encoder) -> None:
    """Now, and not in the first turn. If it cannot be loaded, that turn does without."""
    try:
        encoder.encode(["Load the encoder."])
    except UnavailableError as error:
        logger.warning("encoder_not_loaded", reason=str(error))


def download_encoder(name: str) -> None:
    """For a process that will not encode itself, and need not spend the time and memory."""
    _download(_model(name))


def _model(name: str) -> Model:
    if name not in MODELS:
        raise InvalidInputError(f"There is no encoder {name!r}. Choose {' or '.join(MODELS)}.")
    return MODELS[name]
