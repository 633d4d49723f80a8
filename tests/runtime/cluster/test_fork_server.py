import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a fork server")


def test_what_is_imported_before_the_fork_starts_no_thread_and_loads_nothing_for_a_gpu():
    program = """if True:
        import psutil
        from nca.runtime.cluster import fork_server, keeper

        fork_server.preload()
        process = psutil.Process()
        print(process.num_threads(), *(mapped.path for mapped in process.memory_maps()))
    """
    bare = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    printed = subprocess.check_output([sys.executable, "-c", program], env=bare, text=True)
    threads, libraries = printed.split(maxsplit=1)
    assert threads == "1"
    assert "numpy" in libraries
    assert not any(name in libraries for name in ("libcuda", "libnvidia", "onnxruntime"))
