"""A data folder of a run's own, so that nobody's memory is touched."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nca.runtime.settings import Settings


@contextmanager
def scratch_settings(settings: Settings, **changes: object) -> Iterator[Settings]:
    with tempfile.TemporaryDirectory(prefix="nca-scratch-") as folder:
        own = {"data_dir": Path(folder).resolve(), "address": None}
        yield settings.model_copy(update=own | changes)
