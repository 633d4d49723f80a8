import json

import pytest

from nca.eval.jobs.lab import Lab
from nca.eval.jobs.pool import Pool
from nca.runtime.settings import ModelSettings, Settings
from support.model import RecordingModel


@pytest.fixture
def server():
    """Not the shared one, which the shared runtime's background work calls too."""
    with RecordingModel() as server:
        yield server


@pytest.fixture
def lab(server, tmp_path):
    (tmp_path / "cache").mkdir()
    settings = Settings(data_dir=tmp_path / "unused", reasoner=ModelSettings(url=server.url))
    return Lab.of(settings, tmp_path / "cache", seed=7, upkeep_calls=3)


@pytest.fixture
def pool(shared_mind, lab):
    return Pool(lab, workers=2)


@pytest.fixture
def written(tmp_path):
    def write(*samples):
        (path := tmp_path / "samples.json").write_text(json.dumps(samples))
        return path

    return write
