"""A vLLM model's files: finding them, downloading them, and weighing them beforehand."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.memory_store.records import Record
from nca.memory_store.search.hub import cached, fetch
from nca.runtime.models.chat import Json

CONFIG = "config.json"
_WEIGHTS = ".safetensors"
_WITH_THE_WEIGHTS = (".json", ".jinja", ".txt", ".model")
# Keys and values, at 16 bits each.
_CACHE_BYTES = 2 * 2


class Footprint(Record):
    """Bytes of GPU memory."""

    weights: int
    cache_per_token: int


# The profiles' models, so that a plan for them needs no connection. Weights are the parameters at
# 4.16 bits and the embeddings at 16, rounded up.
_KNOWN = {
    "Qwen/Qwen3-14B-AWQ": Footprint(weights=int(9.4 * 2**30), cache_per_token=160 * 1024),
    "Qwen/Qwen3-4B-AWQ": Footprint(weights=int(2.6 * 2**30), cache_per_token=144 * 1024),
}


def footprint(name: str) -> Footprint:
    """Downloads no weights."""
    if name in _KNOWN:
        return _KNOWN[name]
    if folder := cached_checkpoint(name):
        config, sizes = folder / CONFIG, [file.stat().st_size for file in _weights_in(folder)]
    else:
        config = fetch(name, CONFIG)
        sizes = [_size_on_hub(name, file) for file in _listing(name) if file.endswith(_WEIGHTS)]
    return Footprint(weights=sum(sizes), cache_per_token=_cache_per_token(config))


def cached_checkpoint(name: str) -> Path | None:
    """`name` is a folder or a hub name. None if any of the weights have yet to be downloaded."""
    if (folder := Path(name).expanduser()).is_absolute():
        if not ((folder / CONFIG).is_file() and _weights_in(folder)):
            raise InvalidInputError(f"{folder} must hold a {CONFIG} and all its {_WEIGHTS} files.")
        return folder
    if name.count("/") != 1 or name.startswith(".") or name.lower().endswith(".gguf"):
        raise InvalidInputError(
            f"vLLM cannot run {name!r}. Give a hub name, OWNER/REPOSITORY, or a folder's full path."
        )
    config = cached(name, CONFIG)
    return config.parent if config and _weights_in(config.parent) else None


def checkpoint(name: str) -> Path:
    if folder := cached_checkpoint(name):
        return folder
    config = fetch(name, CONFIG)
    for file in _listing(name):
        fetch(name, file)
    return config.parent


def architecture(folder: Path) -> str:
    return str(_read(folder / CONFIG).get("model_type", ""))


def _weights_in(folder: Path) -> list[Path]:
    """Empty unless they are all there."""
    index = folder / f"model{_WEIGHTS}.index.json"
    names = _read(index).get("weight_map", {}).values() if index.is_file() else [f"model{_WEIGHTS}"]
    files = [folder / name for name in set(names)]
    return files if all(file.is_file() for file in files) else []


def _listing(name: str) -> list[str]:
    """The files that vLLM will read. The weights come last: they mark a download as whole."""
    from huggingface_hub import model_info

    with _asking_the_hub(name):
        files = [f.rfilename for f in model_info(name).siblings or [] if "/" not in f.rfilename]
    weights = [file for file in files if file.startswith("model") and file.endswith(_WEIGHTS)]
    if not weights:
        raise InvalidInputError(f"{name} has no model{_WEIGHTS} weights. Choose another model.")
    return [file for file in files if file.endswith(_WITH_THE_WEIGHTS)] + weights


def _size_on_hub(name: str, file: str) -> int:
    """From the file's own headers, since a mirror's listing may have no sizes."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    with _asking_the_hub(name):
        size = get_hf_file_metadata(hf_hub_url(name, file)).size
    if not size:
        raise UnavailableError(f"The hub gives no size for {file}. Download {name} first.")
    return size


@contextmanager
def _asking_the_hub(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's client raises its own, its HTTP library's and the OS's
        raise UnavailableError(
            f"Cannot list the files of {name} ({type(error).__name__}). Check the connection."
        ) from error


def _cache_per_token(file: Path) -> int:
    """Errs high for sliding windows, which hold fewer tokens."""
    config = _read(file)
    try:
        config = config.get("text_config", config)
        heads = config["num_attention_heads"]
        width = config.get("head_dim") or config["hidden_size"] // heads
        layers = config["num_hidden_layers"] - (config.get("layer_types") or []).count(
            "linear_attention"
        )
        return int(layers * (config.get("num_key_value_heads") or heads) * width * _CACHE_BYTES)
    except (AttributeError, KeyError, TypeError, ValueError, ZeroDivisionError):
        raise InvalidInputError(
            f"{file} does not give a chat model's layers and heads. Choose another model."
        ) from None


def _read(file: Path) -> Json:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InvalidInputError(f"Cannot read {file}: {error}.") from None
