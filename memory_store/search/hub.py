"""Model files from the Hugging Face hub, downloaded once per machine."""

import errno
import os
import sys
from pathlib import Path

from nca.memory_store.errors import UnavailableError


def cached(repo: str, filename: str) -> Path | None:
    """By the cache's documented layout: importing the hub's client would slow every start."""
    # Read once, when the library is imported.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, f"models--{repo.replace('/', '--')}")
    try:
        path = folder / "snapshots" / (folder / "refs" / "main").read_text().strip() / filename
    except OSError:
        return None
    return path if path.is_file() else None


def fetch(repo: str, filename: str) -> Path:
    """The file's path in the hub's cache. A cached file costs no connection."""
    if path := cached(repo, filename):
        return path
    from huggingface_hub import hf_hub_download

    print(f"Downloading {filename} from {repo}", file=sys.stderr)
    try:
        return Path(hf_hub_download(repo, filename))
    except Exception as error:  # the hub's client raises its own, its HTTP library's and the OS's
        raise UnavailableError(
            f"Cannot download {filename} from {repo}: {_reason(error)}"
        ) from error


def _reason(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause:
        code = getattr(cause, "errno", None)
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if code in (errno.ENOSPC, errno.EDQUOT):
            return "the disk is full. Free some space, or set HF_HOME to a folder on another disk."
        if code in (errno.EACCES, errno.EROFS, errno.ENOTDIR):
            return "the model cache cannot be written. Set HF_HOME to a folder that you may write."
        if status in (401, 403, 404):
            return f"the hub answered {status}. Check the name; a gated model needs HF_TOKEN."
        cause = cause.__cause__ or cause.__context__
    if type(error).__name__ == "HFValidationError":
        return "that is not a model name of the form owner/name."
    return f"the hub did not answer ({type(error).__name__}). Check the connection and try again."
