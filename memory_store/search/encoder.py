"""Text in, unit vectors out."""

import ctypes
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import structlog
from numpy.typing import NDArray

from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.memory_store.records import encodable
from nca.memory_store.search import hub
from nca.memory_store.search.bert import Bert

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
        self._model = model
        self._lock = threading.Lock()
        self._loaded: tuple[Any, Network] | None = None
        # A turn encodes its message to store it, to perceive it and to recall by it.
        self._recent: OrderedDict[str, Vectors] = OrderedDict()

    def encode(self, texts: Sequence[str]) -> Vectors:
        cut = [encodable(text[:MAX_CHARACTERS]) for text in texts]
        if not 0 < len(cut) <= TURN_TEXTS:
            return self._encode(cut)
        with self._lock:
            known = {text: self._recent[text] for text in cut if text in self._recent}
        if missing := [text for text in cut if text not in known]:
            known |= zip(missing, self._encode(missing), strict=True)
            with self._lock:
                self._recent.update(known)
                while len(self._recent) > RECENT_TEXTS:
                    self._recent.popitem(last=False)
        return np.stack([known[text] for text in cut])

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


def _onnx_network(path: Path) -> Network:
    # Its official builds report to Microsoft. Only this stops the uploader, and only if it is set
    # before the import: `disable_telemetry_events` leaves it running.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Idle threads must sleep: the chat model needs the same cores.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_cpu_mem_arena = False
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    _return_freed_memory()

    def run(ids: Tokens, mask: Tokens) -> Vectors:
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states: Vectors = session.run(None, inputs)[0]
        return states

    return run


def _return_freed_memory() -> None:
    """Loading reads the weights twice over, and glibc keeps the spare copy's pages unless asked."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


MODELS = {
    "english": Model("Xenova/all-MiniLM-L6-v2", 384, ("onnx/model.onnx",), _onnx_network),
    "multilingual": Model(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        384,
        ("config.json", "model.safetensors"),
        Bert,
    ),
}


@cache
def load_encoder(name: str) -> Encoder:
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
