"""What a large store's quickness costs in evidence found, and how other stores do on its data."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from statistics import fmean, median

import numpy as np

from nca.eval.bench.haystack import Haystack
from nca.eval.bench.store_peers import LIMIT, Contents, Peer
from nca.eval.bench.timing import encode_afresh, timed
from nca.eval.datasets.records import Question
from nca.eval.report.records import Cell
from nca.memory_store.search.encoder import Encoder, unit
from nca.memory_store.store import MemoryStore
from nca.memory_store.text.sentences import pieces_to_encode

LOSS = ("questions", "found", "found by a full ranking", "lost", "share of its first 10 kept")
PEERS = ("store", "median ms", "times NCA's", "evidence found")
PEER_SAMPLES = 15


def loss(
    memory: MemoryStore, exact: MemoryStore, questions: Sequence[Question]
) -> tuple[Cell, ...]:
    """`exact` is the same file, opened so that it ranks every message."""
    # One after the other, or each would push the other's vectors out of the cache.
    sifted, full = (
        [one.recall(question.text, at=question.at) for question in questions]
        for one in (memory, exact)
    )
    found, fully_found = (
        [_share(q, [hit.source_id for hit in hits]) for q, hits in zip(questions, way, strict=True)]
        for way in (sifted, full)
    )
    kept = [
        hit.id in {one.id for one in ours}
        for ours, hits in zip(sifted, full, strict=True)
        for hit in hits
    ]
    lost = fmean(fully_found) - fmean(found)
    return len(questions), fmean(found), fmean(fully_found), lost, fmean(kept or [1])


def beside(
    peers: Sequence[Peer],
    memory: MemoryStore,
    haystack: Haystack,
    size: int,
    encoder: Encoder,
) -> Iterator[tuple[Cell, ...]]:
    """A row for NCA, then one for each peer. Every timed search encodes its question."""
    said = list(islice(haystack.messages(), size))
    texts, questions = [one.text for one in said], haystack.questions * haystack.has_needles(size)
    whole = (haystack.filler.encode(pieces_to_encode(text)).sum(axis=0) for text in texts)
    vectors = unit(np.stack(list(whole)))
    contents = Contents(
        haystack.folder / f"peers-{size}-{haystack.name}",
        texts,
        vectors,
        lambda text: encode_afresh(encoder, text),
    )
    timed_on = haystack.asked()[-PEER_SAMPLES:]

    def found(search: Callable[[Question], list[str | None]]) -> float | None:
        return fmean(_share(one, search(one)) for one in questions) if questions else None

    ours = median(timed(memory.recall, text) for text in timed_on)
    share = found(
        lambda one: [h.source_id for h in memory.recall(one.text, limit=LIMIT, at=one.at)]
    )
    yield "NCA", ours, 1.0, share
    for peer in peers:
        with peer.filled(contents) as search:
            theirs = median(timed(search, text) for text in timed_on)
            share = None
            if peer.is_quick:
                share = found(lambda one: [said[place].id for place in search(one.text)])
        yield peer.name, theirs, theirs / ours, share


def _share(question: Question, ids: Sequence[str | None]) -> float:
    return len(question.evidence.intersection(ids)) / len(question.evidence)
