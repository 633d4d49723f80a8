import os
import subprocess
import sys

import pytest

from nca.eval.jobs import workers
from nca.memory_store.errors import UnavailableError


def test_a_worker_that_cannot_start_is_an_error_with_its_cause(shared_mind, monkeypatch, tmp_path):
    (python := tmp_path / "python").write_text("#!/bin/sh\necho 'No module named nca' >&2\n")
    python.chmod(0o700)
    workers.check_start(workers.on_this_node(lambda: None))
    broken = workers.on_this_node(lambda: None, runtime_env={"py_executable": str(python)})
    monkeypatch.setattr(workers, "START_SECONDS", 5)
    with pytest.raises(UnavailableError, match="No module named nca"):
        workers.check_start(broken)


def test_rays_uv_hook_is_off_even_if_ray_was_imported_first():
    program = """if True:
        from ray._private import worker
        from ray._private.runtime_env import uv_runtime_env_hook as uv
        from nca.runtime.cluster import private_ray

        uv._get_uv_run_cmdline, uv.hook = lambda: ["uv", "run"], lambda _: "packed"
        print(worker._maybe_modify_runtime_env(None, False))
        private_ray.prepare(private=False)
        print(worker._maybe_modify_runtime_env(None, False))
    """
    bare = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    printed = subprocess.check_output([sys.executable, "-c", program], env=bare, text=True)
    assert printed.split() == ["packed", "None"]
