"""BERT in numpy, which runs the multilingual encoder from its safetensors with no torch.

Files and trained heads hold the vectors of that very checkpoint, and we have had no ONNX export of
it to check them against. Read this way, its 384 MB vocabulary also costs memory only for the tokens
in use, which matters because forgetting loads it into a running shard.
"""

import json
from math import pi, sqrt
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

_VOCABULARY = "embeddings.word_embeddings.weight"
_NEVER_ATTENDED = np.float32(-1e9)


class Bert:
    def __init__(self, config: Path, weights: Path) -> None:
        from safetensors import safe_open

        settings = json.loads(config.read_text("utf-8"))
        self._layers: int = settings["num_hidden_layers"]
        self._heads: int = settings["num_attention_heads"]
        self._epsilon: float = settings["layer_norm_eps"]
        file: Any = safe_open(weights, "numpy")
        names = set(file.keys()) - {_VOCABULARY}
        self._weights: dict[str, Array] = {name: file.get_tensor(name) for name in names}
        self._vocabulary = file.get_slice(_VOCABULARY)

    def __call__(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> Array:
        """The last layer's state for each token."""
        tables = self._weights
        states = (
            self._embedded(ids)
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

    def _embedded(self, ids: NDArray[np.int64]) -> Array:
        tokens, places = np.unique(ids, return_inverse=True)
        rows: Array = np.stack([self._vocabulary[token] for token in tokens.tolist()])
        return rows[places.reshape(ids.shape)]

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
