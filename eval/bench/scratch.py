"""A data folder of the benchmark's own, so that nobody's memory is touched."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from nca.runtime.settings import Settings

USER = "bench"


@contextmanager
def scratch_settings(settings: Settings, **changes: object) -> Iterator[Settings]:
    with tempfile.TemporaryDirectory(prefix="nca-bench-") as folder:
        own = {"data_dir": Path(folder).resolve(), "address": None}
        yield settings.model_copy(update=own | changes)


def fill(settings: Settings, traces: int, text: Path | None) -> None:
    from nca.eval.bench.store_text import Memoised, material, messages
    from nca.memory_store import MemoryStore
    from nca.memory_store.search.encoder import load_encoder
    from nca.memory_store.storage.paths import memory_file, user_key

    path = memory_file(settings.data_dir, user_key(USER))
    encoder = Memoised(load_encoder(settings.memory.encoder))
    with MemoryStore.open(path, settings=settings.memory, encoder=encoder) as memory:
        memory.remember(islice(messages(material(text)), traces))
