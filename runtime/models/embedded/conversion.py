"""SmolLM2's and SmolLM3's safetensors to a Q8_0 GGUF, without torch."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import ml_dtypes  # noqa: F401 (gives numpy the bfloat16 that the weights are in)
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from nca.memory_store.errors import InvalidInputError
from nca.runtime.models.chat import Json

_Q8 = gguf.GGMLQuantizationType.Q8_0


class _Family(NamedTuple):
    architecture: gguf.MODEL_ARCH
    pre_tokenizer: str
    # Published as several weight files under an index, with the chat template in a file of its own.
    sharded: bool


# By `model_type` and vocabulary size.
_FAMILIES = {
    ("llama", 49_152): _Family(gguf.MODEL_ARCH.LLAMA, "smollm", sharded=False),
    ("smollm3", 128_256): _Family(gguf.MODEL_ARCH.SMOLLM3, "llama-bpe", sharded=True),
}


class Source(NamedTuple):
    family: _Family
    config: Json
    tokenizer: Json
    template: str
    weights: list[Path]


def read_source(name: str, fetch: Callable[[str], Path]) -> Source:
    """Other families need their own pre-tokenizer and tensor layout, and publish GGUF files."""

    def read(file: str) -> Json:
        return dict(json.loads(fetch(file).read_bytes()))

    config = read("config.json")
    family = _FAMILIES.get((config.get("model_type", ""), config.get("vocab_size", 0)))
    if family is None:
        raise InvalidInputError(
            f"{name} is not a SmolLM2 or SmolLM3 model. Name a GGUF file instead, by its path or "
            "as OWNER/REPOSITORY/FILE.gguf."
        )
    if family.sharded:
        template = fetch("chat_template.jinja").read_text("utf-8")
        weights = sorted(set(read("model.safetensors.index.json")["weight_map"].values()))
    else:
        template, weights = read("tokenizer_config.json")["chat_template"], ["model.safetensors"]
    return Source(family, config, read("tokenizer.json"), template, list(map(fetch, weights)))


def convert(source: Source, target: Path) -> Iterator[float]:
    """Write `target`, yielding the share done."""
    config, architecture = source.config, source.family.architecture
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _describe_model(writer, config)
    _describe_tokenizer(writer, source)
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    tensors = [(file, name) for file in map(_opened, source.weights) for name in file.offset_keys()]
    for done, (file, name) in enumerate(tensors):
        weights = file.get_tensor(name).astype(np.float32)
        if count := heads.get(name.split(".")[-2]):
            weights = _interleave_rotary_halves(weights, count)
        ggml_name = names.get_name(name, try_suffixes=(".weight",)) or name
        if weights.ndim == 1:
            writer.add_tensor(ggml_name, weights)
        else:
            writer.add_tensor(ggml_name, gguf.quantize(weights, _Q8), raw_dtype=_Q8)
        yield done / len(tensors)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _opened(path: Path) -> Any:
    try:
        return safe_open(path, framework="numpy")
    except SafetensorError as error:
        raise InvalidInputError(f"{path} is damaged ({error}). Delete it, and try again.") from None


def _interleave_rotary_halves(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers pairs row i of a head with row i + half; ggml pairs neighbours."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _describe_model(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _describe_tokenizer(writer: gguf.GGUFWriter, source: Source) -> None:
    config, tokenizer = source.config, source.tokenizer
    added = tokenizer["added_tokens"]
    vocabulary = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    tokens = sorted(vocabulary, key=vocabulary.get)
    types = {
        token["content"]: gguf.TokenType["CONTROL" if token["special"] else "USER_DEFINED"]
        for token in added
    }
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(source.family.pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([types.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges(
        [m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(source.template)
