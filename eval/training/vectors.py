"""Encoding a training set once."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nca.memory_store.search.encoder import Encoder, Vectors

CHUNK = 4096


def cached_vectors(texts: Sequence[str], encoder: Encoder, cache: Path) -> Vectors:
    """Kept in chunks, so that an interrupted run resumes."""
    cache.mkdir(parents=True, exist_ok=True)
    chunks = []
    for start in range(0, len(texts), CHUNK):
        chunk = texts[start : start + CHUNK]
        digest = hashlib.sha256("\n".join([encoder.name, *chunk]).encode()).hexdigest()
        path = cache / f"{digest[:24]}.npy"
        if not path.exists():
            np.save(partial := path.with_suffix(".partial.npy"), encoder.encode(chunk))
            partial.replace(path)
        chunks.append(np.load(path))
    return np.concatenate(chunks)
