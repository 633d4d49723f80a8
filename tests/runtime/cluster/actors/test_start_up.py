import subprocess
import sys

STORE = {"onnxruntime", "nca.memory_store.store", "nca.memory_store.knowledge.layer"}


def test_the_six_subminds_start_without_loading_the_store():
    code = "import sys, nca.runtime.cluster.actors.submind; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert STORE.isdisjoint(loaded)
