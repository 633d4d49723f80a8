"""Finding, downloading and converting the embedded model's weights, once per machine."""

import os
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from nca.memory_store.errors import InvalidInputError, StorageError
from nca.memory_store.search.hub import cached, fetch


def check_runnable() -> None:
    if find_spec("xllamacpp") is None:
        raise InvalidInputError(
            "The embedded model needs the package xllamacpp, which is not installed here. "
            "Set NCA_MODEL_URL to use a model on a server."
        )


def is_gguf(name: str) -> bool:
    return name.lower().endswith(".gguf")


def converted_path(name: str) -> Path:
    return user_cache_path("nca") / "models" / f"{name.replace('/', '--')}.Q8_0.gguf"


def cached_gguf(name: str) -> Path | None:
    """`name` is a path, OWNER/REPOSITORY/FILE.gguf on the hub, or a SmolLM repository."""
    if (path := Path(name).expanduser()).is_file():
        return path.resolve()
    owner, *rest = name.split("/", 2)
    if owner in ("", ".", "..", "~") or len(rest) != (2 if is_gguf(name) else 1):
        raise InvalidInputError(
            f"The model {name!r} is neither a file nor a hub name. To use a model on a server, "
            "set NCA_MODEL_URL too."
        )
    if is_gguf(name):
        return cached(*_repository_and_file(name))
    return converted_path(name) if converted_path(name).exists() else None


def gguf_file(name: str) -> Path:
    check_runnable()
    if path := cached_gguf(name):
        return path
    if is_gguf(name):
        return fetch(*_repository_and_file(name))
    target = converted_path(name)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            _download_and_convert(name, target)
    return target


def _repository_and_file(name: str) -> tuple[str, str]:
    owner, repository, file = name.split("/", 2)
    return f"{owner}/{repository}", file


def _download_and_convert(name: str, target: Path) -> None:
    from rich.console import Console
    from rich.progress import Progress

    from nca.runtime.models.embedded.conversion import convert, read_source

    source = read_source(name, lambda file: fetch(name, file))
    partial = target.with_suffix(".partial")
    try:
        with Progress(console=Console(stderr=True)) as progress:
            task = progress.add_task(f"Preparing {name}", total=1)
            for share in convert(source, partial):
                progress.update(task, completed=share)
            progress.update(task, completed=1)
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    except OSError as error:
        raise StorageError(
            f"Cannot write the model to {target.parent}: {error.strerror or 'the disk is full'}. "
            "Free some space, or move the cache with XDG_CACHE_HOME."
        ) from None
    finally:
        partial.unlink(missing_ok=True)
