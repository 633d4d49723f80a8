"""Other embedded stores as they install, each given the same texts and the same vectors."""

import os
import sqlite3
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from nca.memory_store.errors import UnavailableError
from nca.memory_store.search.encoder import Vectors

LIMIT = 10
BATCH = 2000
USER = "bench"


class Contents(NamedTuple):
    """`folder` is for the store's own files, and `encode` gives a question's vector."""

    folder: Path
    texts: Sequence[str]
    vectors: Vectors
    encode: Callable[[str], Vectors]


# From a question to the places of the texts that it finds.
Search = Callable[[str], list[int]]


class Peer(NamedTuple):
    name: str
    module: str
    filled: Callable[[Contents], AbstractContextManager[Search]]
    # Whether it is quick enough to be asked every question.
    is_quick: bool = False

    def require(self) -> None:
        if find_spec(self.module) is None:
            raise UnavailableError(
                f"{self.name} is not installed. Install neuro-cognitive-agent[peers]."
            )
        if self.module == "sqlite_vec" and not hasattr(sqlite3.Connection, "load_extension"):
            raise UnavailableError("sqlite-vec needs a Python that can load SQLite's extensions.")


@contextmanager
def _mem0(contents: Contents) -> Iterator[Search]:
    """The texts go straight into its vector store, to save time."""
    # Both are read when it is imported.
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(contents.folder))
    from mem0 import Memory

    # It insists on building clients for two hosted models. Neither is ever called.
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    texts, vectors = contents.texts, contents.vectors
    store = {"path": str(contents.folder / "vectors"), "embedding_model_dims": vectors.shape[1]}
    memory = Memory.from_config(
        {
            "llm": unused,
            "embedder": unused,
            "vector_store": {"provider": "qdrant", "config": store},
            "history_db_path": ":memory:",
        }
    )
    memory.embedding_model = SimpleNamespace(
        embed=lambda text, *_, **__: contents.encode(text).tolist()
    )

    def search(question: str) -> list[int]:
        found = memory.search(question, filters={"user_id": USER}, top_k=LIMIT)["results"]
        return [uuid.UUID(one["id"]).int for one in found]

    try:
        for start in range(memory.vector_store.col_info().points_count, len(texts), BATCH):
            places = range(len(texts))[start : start + BATCH]
            memory.vector_store.insert(
                vectors=vectors[places].tolist(),
                payloads=[{"data": texts[place], "user_id": USER} for place in places],
                ids=[str(uuid.UUID(int=place)) for place in places],
            )
        yield search
    finally:
        memory.vector_store.client.close()


@contextmanager
def _sqlite_vec(contents: Contents) -> Iterator[Search]:
    import sqlite_vec

    # An empty name gives a temporary file.
    with closing(sqlite3.connect("")) as sql:
        sql.enable_load_extension(True)
        sqlite_vec.load(sql)
        sql.execute(
            f"CREATE VIRTUAL TABLE v USING vec0 (vector float[{contents.vectors.shape[1]}])"
        )
        with sql:
            rows = enumerate(map(bytes, contents.vectors))
            sql.executemany("INSERT INTO v (rowid, vector) VALUES (?, ?)", rows)
        find = f"SELECT rowid FROM v WHERE vector MATCH ? AND k = {LIMIT}"
        yield lambda asked: [n for (n,) in sql.execute(find, (bytes(contents.encode(asked)),))]


@contextmanager
def _usearch_exact(contents: Contents) -> Iterator[Search]:
    from usearch.compiled import MetricKind
    from usearch.index import search

    yield lambda question: search(
        contents.vectors, contents.encode(question), LIMIT, MetricKind.IP, exact=True
    ).keys.tolist()


@contextmanager
def _usearch_graph(contents: Contents) -> Iterator[Search]:
    from usearch.index import Index

    index = Index(ndim=contents.vectors.shape[1])
    index.add(np.arange(len(contents.vectors)), contents.vectors)
    yield lambda question: index.search(contents.encode(question), LIMIT).keys.tolist()


MEM0 = (Peer("Mem0", "mem0", _mem0),)
VECTOR_STORES = (
    Peer("sqlite-vec", "sqlite_vec", _sqlite_vec),
    Peer("usearch, exact", "usearch", _usearch_exact, is_quick=True),
    Peer("usearch, HNSW", "usearch", _usearch_graph, is_quick=True),
)
