"""The memory that benchmarks run on."""

from itertools import islice
from pathlib import Path

from nca.runtime.settings import Settings

USER = "bench"


def fill(settings: Settings, traces: int, text: Path | None) -> None:
    from nca.eval.bench.store_text import Memoised, material, messages
    from nca.memory_store import MemoryStore
    from nca.memory_store.search.encoder import load_encoder
    from nca.memory_store.storage.paths import memory_file, user_key

    path = memory_file(settings.data_dir, user_key(USER))
    encoder = Memoised(load_encoder(settings.memory.encoder))
    with MemoryStore.open(path, settings=settings.memory, encoder=encoder) as memory:
        memory.remember(islice(messages(material(text)), traces))
