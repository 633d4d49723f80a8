"""Encoding is nearly all of an evaluation's cost, so each text is encoded once."""

import hashlib
import sqlite3
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nca.memory_store.errors import StorageError
from nca.memory_store.search.encoder import Encoder, Vectors


class CachedEncoder:
    """With no path, vectors last as long as the object. A file holds hashes, and no text."""

    def __init__(self, encoder: Encoder, path: Path | None = None) -> None:
        self.name = encoder.name
        self.width = encoder.width
        self._encoder = encoder
        try:
            # An empty name gives a temporary file, which keeps a large data set out of memory.
            self._sql = sqlite3.connect(path or "", timeout=60, check_same_thread=False)
            self._sql.execute("PRAGMA synchronous = OFF")
            self._sql.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector)")
        except sqlite3.Error as error:
            raise StorageError(f"Cannot use {path} as a cache of vectors: {error}.") from error

    def close(self) -> None:
        self._sql.close()

    def encode(self, texts: Sequence[str]) -> Vectors:
        found = {text: self._stored(text) for text in texts}
        if missing := [text for text, vector in found.items() if not vector]:
            found |= zip(missing, map(bytes, self._encoder.encode(missing)), strict=True)
            with self._sql:
                self._sql.executemany(
                    "INSERT OR IGNORE INTO vectors VALUES (?, ?)",
                    [(self._key(text), found[text]) for text in missing],
                )
        vectors = np.frombuffer(b"".join(found[text] for text in texts), np.float32)
        return vectors.reshape(-1, self.width).copy()

    def _stored(self, text: str) -> bytes:
        row = self._sql.execute("SELECT vector FROM vectors WHERE key = ?", (self._key(text),))
        return bytes(next(row, [b""])[0])

    def _key(self, text: str) -> bytes:
        return hashlib.blake2b(f"{self.name}\0{text}".encode(), digest_size=16).digest()
