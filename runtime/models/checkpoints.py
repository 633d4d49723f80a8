"""A vLLM model's files: finding them, downloading them, and weighing them beforehand."""

import json
from pathlib import Path

from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.memory_store.hub import cached, fetch
from nca.memory_store.records import Record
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


# The profiles' models, so that a plan for them needs no connection. docs/gpus.md has the sums.
_KNOWN = {
    "Qwen/Qwen3-14B-AWQ": Footprint(weights=int(9.4 * 2**30), cache_per_token=160 * 1024),
    "Qwen/Qwen3-4B-AWQ": Footprint(weights=int(2.6 * 2**30), cache_per_token=144 * 1024),
}


def footprint(name: str) -> Footprint:
    """Downloads no weights."""
    if name in _KNOWN:
        return _KNOWN[name]
    folder = cached_checkpoint(name)
    config = folder / CONFIG if folder else fetch(name, CONFIG)
    sizes = {f.name: f.stat().st_size for f in _weights_in(folder)} if folder else _listing(name)
    return Footprint(
        weights=sum(size for file, size in sizes.items() if file.endswith(_WEIGHTS)),
        cache_per_token=_cache_per_token(config),
    )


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
    # The weights come last, since they are what marks a download as whole.
    for file in sorted(_listing(name), key=lambda file: file.endswith(_WEIGHTS)):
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


def _listing(name: str) -> dict[str, int]:
    """The files that vLLM will read, and their sizes."""
    from huggingface_hub import model_info

    try:
        siblings = model_info(name, files_metadata=True).siblings or []
    except Exception as error:  # the hub's client raises its own, its HTTP library's and the OS's
        raise UnavailableError(
            f"Cannot list the files of {name} ({type(error).__name__}). Check the connection."
        ) from error
    sizes = {file.rfilename: file.size or 0 for file in siblings if "/" not in file.rfilename}
    weights = {
        f: size for f, size in sizes.items() if f.startswith("model") and f.endswith(_WEIGHTS)
    }
    if not weights:
        raise InvalidInputError(f"{name} has no model{_WEIGHTS} weights. Choose another model.")
    return weights | {
        file: size for file, size in sizes.items() if file.endswith(_WITH_THE_WEIGHTS)
    }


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
