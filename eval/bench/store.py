"""Recall, writes, import and resident memory, each against the least that it could cost."""

import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import psutil
from rich.console import Console
from rich.progress import track

from nca.eval.bench import store_peer
from nca.eval.bench.store_text import Material, Memoised, material, messages
from nca.eval.report import Section, Table
from nca.eval.report.records import Cell
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.knowledge.context.records import DEFAULT_TOKENS
from nca.memory_store.records import Message
from nca.memory_store.search.encoder import Encoder, load_encoder
from nca.memory_store.settings import MemorySettings
from nca.memory_store.store import MemoryStore

SIZES = (1_000, 10_000, 100_000)
SAMPLES = 100
WARM_UP = 5
FILL_BATCH = 1000
IMPORT_ROUNDS = 3
# Messages take turns among so many values of one key of metadata.
APPS = 100

Row = tuple[Cell, ...]


def run(
    sizes: Sequence[int] = SIZES,
    *,
    settings: MemorySettings | None = None,
    text: Path | None = None,
    samples: int = SAMPLES,
    mem0: bool = False,
) -> list[Section]:
    """`text` is a LoCoMo or LongMemEval file to take sentences from. `mem0` needs extra `peers`."""
    if not sizes or min(sizes) < 1 or samples < 1:
        raise InvalidInputError("Sizes and the number of samples must be at least 1.")
    if mem0:
        store_peer.require()
    with tempfile.TemporaryDirectory(prefix="nca-bench-") as folder:
        bench = _Bench(Path(folder), settings or MemorySettings(), material(text), samples)
        recalls, agents, writes, residents, peers = [], [], [], [], []
        for size in sorted(set(sizes)):
            bench.fill(size)
            with bench.open(bench.encoder) as memory:
                recalls.append((size, *bench.recall(memory, size)))
                agents.append((size, *bench.inside_an_agent(memory)))
                writes.append((size, *bench.write(memory)))
                if mem0:
                    peers.append((size, *bench.peer(memory, size)))
            residents.append((size, *bench.resident()))
        tables = [
            _table("Recall (targets: 3× the floor, p95 6×)", _RECALL, recalls),
            _table("Context and filters (targets: 2× and 1.5× a recall)", _AGENT, agents),
            _table("One write, durable and searchable (target: 3×)", _WRITE, writes),
            _table("Bulk import (target: 0.6 of the encoder's rate)", _IMPORT, [bench.bulk()]),
            _table("Resident memory (target: 3 KB a trace)", _RESIDENT, residents),
            *([_table("Recall beside Mem0", _PEER, peers)] if mem0 else []),
        ]
    method = (
        f"Medians of {samples}, through MemoryStore.recall and MemoryStore.remember, each timed "
        "in turn with its floor. Recall's floor is one encoder call and a float32 numpy scan of "
        "as many vectors, which is timed apart; a write's is one encoder call and one SQLite "
        f"commit. Beside Mem0 they are medians of {store_peer.SAMPLES}. Messages are drawn "
        f"from {len(bench.material.sentences):,} sentences {bench.material.source}. Filling "
        "encodes each sentence once, and everything timed encodes afresh. Resident memory is what "
        "a new process gains by opening the store and recalling, once its encoder is loaded. "
        "Context is of the default size, and the filtered one has the 1% filter. A large "
        "memory's opening is kept between calls, and is written anew when something is learned."
    )
    return [Section(title="Memory store", tables=tuple(tables), method=method)]


_RECALL = ("traces", "floor ms", "median ms", "p95 ms", "median / floor", "p95 / floor")
_AGENT = (
    "traces",
    "recall ms",
    "context / recall",
    "1% filter / recall",
    "50% filter / recall",
    "filtered context / recall",
    "context anew / recall",
)
_WRITE = ("traces", "floor ms", "median ms", "median / floor")
_IMPORT = ("messages", "encoded a second", "imported a second", "share")
_RESIDENT = ("traces", "KB a trace", "first recall ms", "file KB a trace")
_PEER = ("traces", "Mem0 ms", "NCA ms", "times faster")


class _Bench:
    def __init__(
        self, folder: Path, settings: MemorySettings, material: Material, samples: int
    ) -> None:
        self.encoder = load_encoder(settings.encoder)
        self.material = material
        self._folder = folder
        self._settings = settings
        self._samples = samples
        self._filler = Memoised(self.encoder)
        self._messages = messages(material)
        self._questions = cycle(material.questions)
        self._stored = 0

    def open(self, encoder: Encoder, name: str = "memory.db") -> MemoryStore:
        return MemoryStore.open(self._folder / name, settings=self._settings, encoder=encoder)

    def fill(self, size: int) -> None:
        starts = range(self._stored, size, FILL_BATCH)
        doing, console = f"Storing {size:,} traces", Console(stderr=True)
        with self.open(self._filler) as memory:
            for start in track(starts, doing, console=console, transient=True):
                memory.remember(self._next(min(FILL_BATCH, size - start)))

    def recall(self, memory: MemoryStore, size: int) -> Row:
        vectors = np.random.default_rng(0).random((size, self.encoder.width), np.float32)
        encodes, recalls = [], []
        for question in islice(self._questions, WARM_UP + self._samples):
            recalls.append(_timed(memory.recall, question))
            encodes.append(_timed(self._encode_afresh, question))
        # Apart, since the threads that numpy leaves spinning would slow whatever came next.
        scans = [_timed(vectors.dot, vectors[0]) for _ in range(self._samples)]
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
            [_timed(call, questions[turn - n * apart]) for n, call in enumerate(calls)]
            for turn in range(len(questions))
        ]
        recall, *others = np.median(rounds[WARM_UP:], axis=0).tolist()
        # A budget that was not asked for before has no opening to start from.
        anew = median(
            _timed(partial(memory.context, tokens=DEFAULT_TOKENS - n), next(self._questions))
            for n in range(1, WARM_UP + 1)
        )
        return recall, *(other / recall for other in (*others, anew))

    def write(self, memory: MemoryStore) -> Row:
        floors, writes = [], []
        with closing(sqlite3.connect(self._folder / "floor.db", isolation_level=None)) as sql:
            sql.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE IF NOT EXISTS t (x)"
            )
            for message in self._next(self._samples):
                writes.append(_timed(memory.remember, [message]))
                commit = _timed(sql.execute, "INSERT INTO t VALUES (?)", (message.text,))
                floors.append(_timed(self._encode_afresh, message.text) + commit)
        return median(floors), median(writes), median(writes) / median(floors)

    def bulk(self) -> Row:
        encoding = importing = 0.0
        with self.open(self.encoder, "import.db") as memory:
            for _ in range(IMPORT_ROUNDS):
                batch = list(islice(self._messages, 2 * self._samples))
                encoding += _timed(self.encoder.encode, [message.text for message in batch])
                importing += _timed(memory.remember, batch)
        total = IMPORT_ROUNDS * 2 * self._samples
        return total, 1000 * total / encoding, 1000 * total / importing, encoding / importing

    def resident(self) -> Row:
        with self.open(self._filler, "small.db") as small:
            small.remember(islice(messages(self.material), 50))
        questions = list(islice(self._questions, 20))
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            grown, first = process.submit(_growth, self._folder, self._settings, questions).result()
        on_disk = (self._folder / "memory.db").stat().st_size
        return grown / self._stored / 1024, first, on_disk / self._stored / 1024

    def peer(self, memory: MemoryStore, size: int) -> Row:
        texts = [message.text for message in islice(messages(self.material), size)]
        questions = list(islice(self._questions, min(self._samples, store_peer.SAMPLES)))
        folder = self._folder / f"mem0-{size}"
        with store_peer.filled(folder, texts, self._filler, self._encode_afresh) as search:
            theirs = median(_timed(search, question) for question in questions)
        ours = median(_timed(memory.recall, question) for question in questions)
        return theirs, ours, theirs / ours

    def _next(self, count: int) -> Iterator[Message]:
        numbers = range(self._stored, self._stored + count)
        self._stored += count
        return (
            message.model_copy(update={"metadata": {"app": number % APPS}})
            for number, message in zip(numbers, self._messages, strict=False)
        )

    def _encode_afresh(self, text: str) -> list[float]:
        """Spaces make no tokens, but hide the text from the encoder's cache of recent ones."""
        vector: list[float] = self.encoder.encode([f"{text}  "])[0].tolist()
        return vector


def _growth(folder: Path, settings: MemorySettings, questions: Sequence[str]) -> tuple[int, float]:
    """In a new process: the bytes that the store adds, and the time of its first recall."""
    with MemoryStore.open(folder / "small.db", settings=settings) as small:
        for question in questions:
            small.recall(question)
    before = psutil.Process().memory_info().rss
    with MemoryStore.open(folder / "memory.db", settings=settings) as memory:
        first, *_ = [_timed(memory.recall, question) for question in questions]
        return psutil.Process().memory_info().rss - before, first


def _timed(action: Callable[..., object], *arguments: object) -> float:
    """In milliseconds."""
    start = perf_counter()
    action(*arguments)
    return 1000 * (perf_counter() - start)


def _table(title: str, columns: tuple[str, ...], rows: Sequence[Row]) -> Table:
    return Table(title=title, columns=columns, rows=tuple(rows), decimals=2)
