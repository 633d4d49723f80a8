import os
import subprocess
import sys
from tempfile import TemporaryDirectory

from nca.runtime.cluster.keeper import reap


def test_a_worker_that_cannot_start_is_an_error_with_its_cause():
    program = """if True:
        import sys
        from pathlib import Path
        from nca.eval.jobs import workers
        from nca.runtime.cluster import private_ray

        broken = private_ray.Lean(runtime_envs=False, worker=["-I", "-S", "-c", "import nca"])
        private_ray.start(Path(sys.argv[1]), lean=broken)
        workers.START_SECONDS = 3
        workers.check_start(workers.on_this_node(lambda: None))
    """
    with TemporaryDirectory(prefix="nca-", dir="/tmp") as folder:
        command = [sys.executable, "-c", program, folder]
        run = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
        complaint = run.communicate()[1].partition("UnavailableError: ")[2]
        reap(run.pid)
    assert "No module named 'nca'" in complaint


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
