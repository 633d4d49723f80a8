from itertools import pairwise

import numpy as np

from nca.memory_store.search.column import best
from nca.memory_store.search.postings import Postings, Run


def test_postings_agree_with_a_plain_scan_however_they_were_added():
    chance = np.random.default_rng(0)
    lengths = chance.integers(0, 12, 6000).astype(np.int32)
    passages = [chance.integers(2**32 - 900, 2**32, n).astype(np.uint32) for n in lengths]
    postings, coined = Postings(), []
    for start, end in pairwise([*range(20), 40, 5000, 5990, 6000]):
        run = Run.of(np.concatenate(passages[start:end]), lengths[start:end])
        coined += postings.extend(run, lengths[start:end]).tolist()
    firsts = {}
    for number, terms in enumerate(passages):
        for term in terms.tolist():
            firsts.setdefault(term, number)
    assert sorted(coined) == sorted(firsts.values())
    for term in (0, 2**32 - 900, 2**32 - 1):
        assert postings.matches([term])[0][0].tolist() == [
            n for n, p in enumerate(passages) if term in p
        ]


def test_best_agrees_with_a_full_sort():
    scores = np.random.default_rng(0).normal(size=5000)
    assert best(scores, 20).tolist() == np.argsort(-scores)[:20].tolist()
    assert best(np.array([0, 1, 1, -1]), 9).tolist() == [2, 1]
    among = np.arange(5000) % 3 == 0
    assert best(scores, 20, among).tolist() == np.argsort(-scores * among)[:20].tolist()
