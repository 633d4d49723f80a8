import subprocess
import sys

from nca.memory_store.storage.disk import whole_file

KILLED = """
import os, pathlib, sys
from nca.memory_store.storage.disk import whole_file
with whole_file(pathlib.Path(sys.argv[1])) as draft:
    draft.write(b"My locker code is 4417.")
    draft.flush()
    os.kill(os.getpid(), 9)
"""


def test_the_next_export_removes_a_killed_ones_draft_and_no_other(memory, tmp_path):
    (folder := tmp_path / "out").mkdir()
    (folder / ".film.mkv.partial").write_text("Another program's.")
    assert subprocess.run([sys.executable, "-c", KILLED, folder / "monday.jsonl"]).returncode == -9
    with whole_file(folder / "running.jsonl") as running:
        running.write(b"Not done yet.")
        running.flush()
        memory.export(folder / "tuesday.jsonl")
    left = {path.name for path in folder.iterdir()}
    assert left == {".film.mkv.partial", "running.jsonl", "tuesday.jsonl"}
