"""BERT in numpy, for encoders that come as safetensors alone. It spares an install of torch."""

import json
from collections.abc import Mapping
from math import pi, sqrt
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

_HEADER_LENGTH_BYTES = 8
_NEVER_ATTENDED = np.float32(-1e9)


class Bert:
    def __init__(self, config: Path, weights: Path) -> None:
        settings = json.loads(config.read_text("utf-8"))
        self._layers: int = settings["num_hidden_layers"]
        self._heads: int = settings["num_attention_heads"]
        self._epsilon: float = settings["layer_norm_eps"]
        self._weights = _mapped(weights)

    def __call__(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> Array:
        """The last layer's state for each token."""
        tables = self._weights
        states = (
            tables["embeddings.word_embeddings.weight"][ids]
            + tables["embeddings.position_embeddings.weight"][: ids.shape[1]]
            + tables["embeddings.token_type_embeddings.weight"][0]
        )
        states = self._normalised("embeddings", states)
        padding = (mask == 0)[:, None, None, :] * _NEVER_ATTENDED
        for layer in (f"encoder.layer.{number}" for number in range(self._layers)):
            attended = self._attend(f"{layer}.attention.self", states, padding)
            states = self._added(f"{layer}.attention.output", attended, states)
            widened = _gelu(self._linear(f"{layer}.intermediate.dense", states))
            states = self._added(f"{layer}.output", widened, states)
        return states

    def _attend(self, name: str, states: Array, padding: Array) -> Array:
        by_head = (*states.shape[:2], self._heads, -1)
        query, key, value = (
            self._linear(f"{name}.{part}", states).reshape(by_head).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) / sqrt(key.shape[3]) + padding
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed: Array = odds / odds.sum(axis=-1, keepdims=True) @ value
        return mixed.swapaxes(1, 2).reshape(states.shape)

    def _added(self, name: str, inputs: Array, residual: Array) -> Array:
        return self._normalised(name, self._linear(f"{name}.dense", inputs) + residual)

    def _linear(self, name: str, inputs: Array) -> Array:
        flat = inputs.reshape(-1, inputs.shape[-1]) @ self._weights[f"{name}.weight"].T
        return (flat + self._weights[f"{name}.bias"]).reshape(*inputs.shape[:-1], -1)

    def _normalised(self, name: str, states: Array) -> Array:
        centred = states - states.mean(axis=-1, keepdims=True)
        scaled: Array = centred / np.sqrt(centred.var(axis=-1, keepdims=True) + self._epsilon)
        gain, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return scaled * gain + bias


def _gelu(x: Array) -> Array:
    """numpy has no erf; this form is within 0.001 of the exact one."""
    gated: Array = 0.5 * x * (1 + np.tanh(sqrt(2 / pi) * (x + 0.044715 * x * x * x)))
    return gated


def _mapped(path: Path) -> Mapping[str, Array]:
    """A safetensors file, mapped so that a vast vocabulary costs memory only for words in use."""
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    start = _HEADER_LENGTH_BYTES + int.from_bytes(data[:_HEADER_LENGTH_BYTES].tobytes(), "little")
    header = json.loads(data[_HEADER_LENGTH_BYTES:start].tobytes())
    return {
        name: data[start:][slice(*tensor["data_offsets"])].view("<f4").reshape(tensor["shape"])
        for name, tensor in header.items()
        if tensor.get("dtype") == "F32"
    }
