"""How vLLM is started. Every flag and variable here was checked against `VERSION`'s source."""

import json
import os
import shutil
import sys
from pathlib import Path

from nca.memory_store.errors import UnavailableError
from nca.runtime.models.gpu.checkpoints import architecture
from nca.runtime.models.gpu.nvml import VISIBLE
from nca.runtime.models.gpu.plan import Share

VERSION = "0.35.0"
# In an environment of its own: it needs an older FastAPI than the gateway does.
INSTALL = f"uv tool install vllm=={VERSION}"
HOST = "127.0.0.1"
# These two bound the activations and CUDA graphs, for which the plan has a fixed allowance.
MOST_SEQUENCES = 16
BATCH_TOKENS = 2048

_THINKERS = ("qwen3", "qwen3_moe")
_ALWAYS = (
    *("--host", HOST),
    *("--max-num-seqs", str(MOST_SEQUENCES)),
    *("--max-num-batched-tokens", str(BATCH_TOKENS)),
    *("--scheduling-policy", "priority"),
    "--enable-prefix-caching",
    "--enable-prompt-tokens-details",
    "--enable-auto-tool-choice",
    *("--tool-call-parser", "hermes"),
    # The cognition block is the reasoner's thinking. More before it would only delay the speech.
    *("--default-chat-template-kwargs", json.dumps({"enable_thinking": False})),
    # Allowed any whitespace between fields, a model can write it until its window is full.
    "--structured-outputs-config",
    json.dumps({"backend": "xgrammar", "disable_any_whitespace": True}),
    "--disable-log-stats",
    "--disable-uvicorn-access-log",
)
_OFF_THE_NETWORK = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    # Otherwise it finds its own address by a route to a public one, and torch listens there.
    "VLLM_HOST_IP": HOST,
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}
_NOT_INHERITED = ("NCA_", "PYTHONPATH", "PYTHONHOME")


def vllm_program() -> Path:
    """A service's PATH seldom has the folder that `uv tool` installs to."""
    folders = (*os.get_exec_path(), Path(sys.executable).parent, Path("~/.local/bin").expanduser())
    if found := shutil.which("vllm", path=os.pathsep.join(map(str, folders))):
        return Path(found).resolve()
    raise UnavailableError(f"This profile needs vLLM, which is not on PATH. Run `{INSTALL}`.")


def installed_version(program: Path) -> str | None:
    """From its environment's files, since `vllm --version` imports torch."""
    found = program.parent.parent.glob("lib/python*/*-packages/vllm-*.dist-info")
    return next((path.stem.removeprefix("vllm-") for path in found), None)


def arguments(folder: Path, share: Share, port: int) -> list[str]:
    # A client may switch thinking back on. The parser then keeps it out of the reply.
    parser = ("--reasoning-parser", "qwen3") if architecture(folder) in _THINKERS else ()
    return [
        *("serve", str(folder)),
        *("--served-model-name", share.demand.name),
        *("--port", str(port)),
        *("--max-model-len", str(share.demand.window)),
        *("--gpu-memory-utilization", str(share.fraction)),
        *_ALWAYS,
        *parser,
    ]


def environment(program: Path, share: Share, key: str) -> dict[str, str]:
    """The key goes here, where no process list shows it."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
    # It compiles kernels with the `ninja` that was installed beside it.
    path = os.pathsep.join([str(program.parent), *os.get_exec_path()])
    return (
        inherited | _OFF_THE_NETWORK | {"PATH": path, VISIBLE: share.gpu.uuid, "VLLM_API_KEY": key}
    )
