import pytest

from support.lives import Life


@pytest.fixture
def life(tmp_path):
    with Life(tmp_path / "ana") as life:
        yield life


@pytest.fixture
def other(tmp_path):
    with Life(tmp_path / "other") as other:
        yield other
