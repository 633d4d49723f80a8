import os

import pytest

from nca.memory_store import MemoryStore, Message
from nca.memory_store.errors import DamagedError
from nca.memory_store.storage.paths import memory_file, user_key
from support.commands import call_nca, run_nca


@pytest.fixture
def file(tmp_path):
    with MemoryStore.open(path := memory_file(tmp_path / "data", user_key("default"))) as memory:
        memory.remember([Message(text=f"My cat 豆腐 likes the café. {'Purr. ' * 30}")])
    return path


@pytest.fixture
def nca(tmp_path):
    return lambda *words: call_nca(*words, NCA_DATA_DIR=str(tmp_path / "data"))


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_file_that_is_cut_short_is_reported_and_can_be_erased(file, nca, tmp_path, share):
    os.truncate(file, size := int(file.stat().st_size * share))
    for words in (("memory", "list"), ("backup", tmp_path / "backup.zip")):
        result = nca(*words)
        assert (result.returncode, f"{file}: it is damaged" in result.stderr) == (1, True)
    assert file.stat().st_size == size

    assert "erased" in nca("forget", "--all").stdout
    assert not any(b"Purr" in path.read_bytes() for path in file.parent.iterdir())
    with MemoryStore.open(file) as memory:
        assert memory.memories().total == 0


def test_an_emptied_file_keeps_its_wal(file):
    file.write_bytes(b"")
    (wal := file.with_name(f"{file.name}-wal")).write_bytes(b"The latest commits.")
    with pytest.raises(DamagedError):
        MemoryStore.open(file)
    assert wal.exists()


def test_a_narrow_terminal_gets_escapes(file, tmp_path):
    narrow = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = run_nca("memory", "list", "--data-dir", tmp_path / "data", **narrow)
    assert result.returncode == 0, result.stderr
    assert r"My cat \u8c46\u8150 likes the caf\xe9." in result.stdout
