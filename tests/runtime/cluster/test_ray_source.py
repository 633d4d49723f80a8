"""What must hold of a Ray version before `pyproject.toml` allows it. No Ray is started here."""

import re
from importlib.util import find_spec
from pathlib import Path

from nca.runtime.cluster import private_ray

RAY = Path(find_spec("ray").origin).parent
# Ray's own libraries and tests, which nothing that NCA starts imports.
UNUSED = {"air", "data", "llm", "rllib", "serve", "tests", "thirdparty_files", "train", "tune"}
ASKS_THE_CLOUD = re.compile(
    rb"https?://(169\.254\.169\.254|metadata\.google\.internal)"
    rb"|get_cloud_from_metadata_requests\(|get_cluster_config_to_report\(|_get_tpu_metadata\("
)


def test_only_code_that_the_private_cluster_never_runs_asks_for_cloud_metadata():
    asking = {
        file.relative_to(RAY).as_posix()
        for file in RAY.rglob("*.py")
        if UNUSED.isdisjoint(file.relative_to(RAY).parts)
        and ASKS_THE_CLOUD.search(file.read_bytes())
    }
    assert asking - {"_private/test_utils.py"} == {
        # Only the API server calls these, and it is not started.
        "_common/usage/usage_lib.py",
        "dashboard/modules/usage_stats/usage_stats_head.py",
        # Only the autoscaler's monitor, which is not started either.
        "autoscaler/_private/_azure/node_provider.py",
        # Only on a node with TPUs, and ours declares none.
        "_private/accelerators/tpu.py",
    }


def test_the_raylet_is_started_in_the_words_that_a_lean_cluster_rewrites():
    services = (RAY / "_private/services.py").read_text()
    flags = ("python_worker_command", "dashboard_agent_command", "runtime_env_agent_command")
    for flag in (*flags, "session_dir", "node_id"):
        assert f'"--{flag}={{' in services
    assert re.search(
        r"start_ray_process\(\s+command,\s+ray_constants.PROCESS_TYPE_RAYLET", services
    )
    # Python's own flags may stand where the worker's script does.
    assert re.search(r"\+ _site_flags\(\).*\s+\+ \[\s+worker_path,", services)
    agent = (RAY / "dashboard/agent.py").read_text()
    assert re.search(r"persist_port\(\s+self.session_dir,\s+self.node_id,\s+\w+,\s+-1,", agent)


def test_ray_knows_every_setting_of_a_lean_cluster():
    """It would not start on one that it does not."""
    raylet = (RAY / "core/src/ray/raylet/raylet").read_bytes()
    assert [name for name in private_ray.LEAN_CONFIG if f"RAY_{name}".encode() not in raylet] == []
