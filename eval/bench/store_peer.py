"""Mem0 as it installs, with its embedded store, given the same texts and the same encoder."""

import os
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

from nca.memory_store.errors import UnavailableError
from nca.memory_store.search.encoder import Encoder, unit
from nca.memory_store.text.sentences import pieces_to_encode

SAMPLES = 15
BATCH = 2000
USER = "bench"


def require() -> None:
    if find_spec("mem0") is None:
        raise UnavailableError("Mem0 is not installed. Install neuro-cognitive-agent[peers].")


@contextmanager
def filled(
    folder: Path, texts: Sequence[str], filler: Encoder, encode: Callable[[str], list[float]]
) -> Iterator[Callable[[str], object]]:
    """Its search, over texts that went straight into its vector store to save time."""
    # Both are read when it is imported.
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder))
    from mem0 import Memory

    # It insists on building clients for two hosted models. Neither is ever called.
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    store = {"path": str(folder / "vectors"), "embedding_model_dims": filler.width}
    memory = Memory.from_config(
        {
            "llm": unused,
            "embedder": unused,
            "vector_store": {"provider": "qdrant", "config": store},
            "history_db_path": ":memory:",
        }
    )
    memory.embedding_model = SimpleNamespace(embed=lambda text, *_, **__: encode(text))
    try:
        for start in range(0, len(texts), BATCH):
            batch = texts[start : start + BATCH]
            memory.vector_store.insert(
                vectors=[
                    unit(filler.encode(pieces_to_encode(t)).sum(axis=0)).tolist() for t in batch
                ],
                payloads=[{"data": text, "user_id": USER} for text in batch],
                ids=[str(uuid.uuid4()) for _ in batch],
            )
        yield lambda question: memory.search(question, filters={"user_id": USER}, top_k=10)
    finally:
        memory.vector_store.client.close()
