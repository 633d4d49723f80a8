"""Recall, writes, forgetting and resident memory, each against the least that it could cost."""

import os
import shutil
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from nca.eval.bench import forgetting, store_quality
from nca.eval.bench.haystack import APPS, Haystack
from nca.eval.bench.store_peers import Peer
from nca.eval.bench.store_text import messages
from nca.eval.bench.timing import encode_afresh, timed
from nca.eval.report import Section, Table
from nca.eval.report.records import Cell
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.knowledge.context.records import DEFAULT_TOKENS
from nca.memory_store.records import Message
from nca.memory_store.search.encoder import MODELS, Encoder, SentenceEncoder
from nca.memory_store.settings import MemorySettings
from nca.memory_store.store import MemoryStore

SIZES = (1_000, 10_000, 100_000)
SAMPLES = 100
WARM_UP = 5
IMPORT_ROUNDS = 3
OPENINGS = 3
# The peers are given the largest size up to this. Mem0 takes minutes to fill even so.
MOST_FOR_PEERS = 100_000
# Enough for one call to reuse its own vectors, and too few for the next to find its question.
RECENT_TEXTS = 8

Row = tuple[Cell, ...]

_RECALL = "Recall (target at 1,000,000: at most the floor)"
_LOSS = "Evidence among the first 10 (target: under .005 lost)"
_AGENT = "Context and filters (targets: 2× and 1.5× a recall)"
_WRITE = "One write, durable and searchable (target: 3×)"
_FORGET = "Forgetting one message (target at 100,000: under 50 writes)"
_OPENED = "Newly opened (targets: 1 KB a trace, and at 100,000 a first recall within 5× a warm one)"
_PEERS = "Beside other stores"
_IMPORT = "Bulk import (target: 0.6 of the encoder's rate)"
# After the number of messages.
_COLUMNS = {
    _RECALL: ("floor ms", "median ms", "p95 ms", "median / floor", "p95 / floor"),
    _LOSS: store_quality.LOSS,
    _AGENT: (
        "recall ms",
        "context / recall",
        "1% filter / recall",
        "50% filter / recall",
        "filtered context / recall",
        "context anew / recall",
    ),
    _WRITE: ("floor ms", "median ms", "median / floor"),
    _FORGET: forgetting.COLUMNS,
    _OPENED: ("resident KB a trace", "first recall ms", "first / warm", "file KB a trace"),
    _PEERS: store_quality.PEERS,
    _IMPORT: ("encoded a second", "imported a second", "share"),
}


def run(
    sizes: Sequence[int] = SIZES,
    *,
    settings: MemorySettings | None = None,
    text: Path | None = None,
    needles: Path | None = None,
    keep: Path | None = None,
    samples: int = SAMPLES,
    peers: Sequence[Peer] = (),
) -> list[Section]:
    """`text` and `needles` are as for `Haystack`. Stores that are filled stay in `keep`."""
    if not sizes or min(sizes) < 1 or samples < 1:
        raise InvalidInputError("Sizes and the number of samples must be at least 1.")
    for peer in peers:
        peer.require()
    settings, rows = settings or MemorySettings(), defaultdict[str, list[Row]](list)
    for_peers = max((size for size in sizes if size <= MOST_FOR_PEERS), default=min(sizes))
    with (
        tempfile.TemporaryDirectory(prefix="nca-bench-") as scratch,
        closing(Haystack(keep or Path(scratch, "kept"), settings, text, needles)) as haystack,
    ):
        bench = _Bench(Path(scratch), settings, haystack, samples)
        for size in sorted(set(sizes)):
            for title, row in bench.measure(size, peers if size == for_peers else ()):
                rows[title].append((size, *row))
        rows[_IMPORT].append(bench.bulk())
    tables = tuple(
        Table(
            title=title,
            columns=("traces", *columns),
            rows=tuple(rows[title]),
            decimals=3 if title in (_LOSS, _PEERS) else 2,
        )
        for title, columns in _COLUMNS.items()
        if title in rows
    )
    method = (
        f"Medians of {samples}, through MemoryStore.recall and MemoryStore.remember, each timed "
        "in turn with its floor. Recall's floor is one encoder call and a float32 numpy scan of "
        "as many vectors, which is timed apart; a write's is one encoder call and one SQLite "
        f"commit. Beside other stores they are medians of {store_quality.PEER_SAMPLES}. Messages "
        f"are drawn from {len(haystack.material.sentences):,} sentences "
        f"{haystack.material.source}, and {len(haystack.needles):,} are real ones. Filling "
        "encodes each sentence once, and everything timed encodes afresh. Resident memory is what "
        "a new process gains by opening the store and recalling, once its encoder is loaded; the "
        "system has the file in its cache. "
        "Context is of the default size, and the filtered one has the 1% filter. A large "
        "memory's opening is kept between calls, and is written anew when something is learned."
    )
    return [Section(title="Memory store", tables=tables, method=method)]


class _Bench:
    def __init__(
        self, folder: Path, settings: MemorySettings, haystack: Haystack, samples: int
    ) -> None:
        self._encoder = _encoder(settings)
        self._haystack = haystack
        self._folder = folder
        self._path = folder / "memory.db"
        self._settings = settings
        self._samples = samples
        self._messages = messages(haystack.material)
        self._questions = cycle(haystack.asked())

    def measure(self, size: int, peers: Sequence[Peer]) -> Iterator[tuple[str, Row]]:
        """On a copy, and what changes it comes last."""
        haystack = self._haystack
        shutil.copyfile(haystack.file(size), self._path)
        os.sync()
        yield _OPENED, self.opened(size)
        with self._open(self._encoder) as memory:
            yield _RECALL, self.recall(memory, size)
            yield _AGENT, self.inside_an_agent(memory)
            if peers:
                for row in store_quality.beside(peers, memory, haystack, size, self._encoder):
                    yield _PEERS, row
            if haystack.has_needles(size) and size > self._settings.search.exact_up_to:
                yield _LOSS, self.loss(size)
            floor, write = self.write(memory)
            yield _WRITE, (floor, write, write / floor)
            yield _FORGET, forgetting.measure(memory, self._path, write)

    def loss(self, size: int) -> Row:
        search = self._settings.search.model_copy(update={"exact_up_to": size})
        fully, filler = self._settings.model_copy(update={"search": search}), self._haystack.filler
        with (
            self._open(filler) as memory,
            MemoryStore.open(self._path, settings=fully, encoder=filler) as exact,
        ):
            return store_quality.loss(memory, exact, self._haystack.questions)

    def recall(self, memory: MemoryStore, size: int) -> Row:
        vectors = np.random.default_rng(0).random((size, self._encoder.width), np.float32)
        encodes, recalls = [], []
        for question in islice(self._questions, WARM_UP + self._samples):
            recalls.append(timed(memory.recall, question))
            encodes.append(timed(encode_afresh, self._encoder, question))
        # Apart, since the threads that numpy leaves spinning would slow whatever came next.
        scans = [timed(vectors.dot, vectors[0]) for _ in range(self._samples)]
        floor = median(encodes[WARM_UP:]) + median(scans)
        typical, slow = np.percentile(recalls[WARM_UP:], [50, 95]).tolist()
        return floor, typical, slow, typical / floor, slow / floor

    def inside_an_agent(self, memory: MemoryStore) -> Row:
        narrow, broad = {"app": 0}, {"app": list(range(APPS // 2))}
        calls: list[Callable[[str], object]] = [
            memory.recall,
            memory.context,
            partial(memory.recall, where=narrow),
            partial(memory.recall, where=broad),
            partial(memory.context, where=narrow),
        ]
        # All get the same questions, each from another start, so that none finds its own encoded.
        questions = list(islice(self._questions, WARM_UP + self._samples))
        apart = len(questions) // len(calls)
        rounds = [
            [timed(call, questions[turn - n * apart]) for n, call in enumerate(calls)]
            for turn in range(len(questions))
        ]
        recall, *others = np.median(rounds[WARM_UP:], axis=0).tolist()
        # A budget that was not asked for before has no opening to start from.
        anew = median(
            timed(partial(memory.context, tokens=DEFAULT_TOKENS - n), next(self._questions))
            for n in range(1, WARM_UP + 1)
        )
        return recall, *(other / recall for other in (*others, anew))

    def write(self, memory: MemoryStore) -> tuple[float, float]:
        floors, writes = [], []
        with closing(sqlite3.connect(self._folder / "floor.db", isolation_level=None)) as sql:
            sql.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE IF NOT EXISTS t (x)"
            )
            for message in islice(self._messages, self._samples):
                writes.append(timed(memory.remember, [Message(text=message.text)]))
                commit = timed(sql.execute, "INSERT INTO t VALUES (?)", (message.text,))
                floors.append(timed(encode_afresh, self._encoder, message.text) + commit)
        return median(floors), median(writes)

    def bulk(self) -> Row:
        encoding = importing = 0.0
        with self._open(self._encoder, "import.db") as memory:
            for _ in range(IMPORT_ROUNDS):
                batch = list(islice(self._messages, 2 * self._samples))
                encoding += timed(self._encoder.encode, [message.text for message in batch])
                importing += timed(memory.remember, batch)
        total = IMPORT_ROUNDS * 2 * self._samples
        return total, 1000 * total / encoding, 1000 * total / importing, encoding / importing

    def opened(self, size: int) -> Row:
        with self._open(self._haystack.filler, "small.db") as small:
            small.remember(islice(self._messages, 50))
        runs = []
        for _ in range(min(OPENINGS, self._samples // WARM_UP or 1)):
            questions = list(islice(self._questions, 1 + self._samples // 2))
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                runs.append(process.submit(_opened, self._path, self._settings, questions).result())
        grown, first, warm = np.median(runs, axis=0).tolist()
        return grown / size / 1024, first, first / warm, self._path.stat().st_size / size / 1024

    def _open(self, encoder: Encoder, name: str = "memory.db") -> MemoryStore:
        return MemoryStore.open(self._folder / name, settings=self._settings, encoder=encoder)


def _encoder(settings: MemorySettings) -> Encoder:
    encoder = SentenceEncoder(MODELS[settings.encoder])
    encoder.recent_texts = RECENT_TEXTS
    return encoder


def _opened(path: Path, settings: MemorySettings, questions: list[str]) -> tuple[int, float, float]:
    """In a new process: the bytes that the store adds, and a first and a warm recall's times."""
    opening = partial(MemoryStore.open, settings=settings, encoder=_encoder(settings))
    with opening(path.with_name("small.db")) as small:
        for question in questions[:20]:
            small.recall(question)
    before = psutil.Process().memory_info().rss
    with opening(path) as memory:
        times = [timed(memory.recall, question) for question in questions]
        return psutil.Process().memory_info().rss - before, times[0], median(times)
