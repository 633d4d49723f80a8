"""Runs an ONNX encoder from memory-mapped weights, which all processes on a machine share.

ONNX Runtime reads an ordinary model into private memory, and rearranges its weights for the
processor. It can save the result in a form that it maps instead, so that is done once, beside the
model. The mapped form also loads in a tenth of the time, and holds only the tokens in use.
"""

import os
import platform
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import structlog
from numpy.typing import NDArray

from nca.memory_store import heap
from nca.memory_store.storage import disk

GRAPH, WEIGHTS = "graph.onnx", "weights"

logger = structlog.get_logger()


class OnnxNetwork:
    def __init__(self, model: Path) -> None:
        try:
            self._session = _session(_mappable(model) / GRAPH, _options("ORT_DISABLE_ALL"))
        except Exception as error:  # the library raises bare ones, as for a read-only or full disk
            self._session = _session(model, _options("ORT_ENABLE_ALL"))
            logger.info("encoder_weights_not_shared", error=type(error).__name__)
        # Loading reads the weights twice over, and glibc would keep the spare copy's pages.
        heap.trim()

    def __call__(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> NDArray[np.float32]:
        """The last layer's state for each token."""
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states: NDArray[np.float32] = self._session.run(None, inputs)[0]
        return states


def _mappable(model: Path) -> Path:
    """The folder of the mapped form, which appears whole or not at all."""
    folder = model.with_name(f"{model.stem}-{_library().__version__}-{platform.machine()}")
    with disk.locked(model.parent):
        if not folder.exists():
            draft = model.with_name(f"{model.stem}.partial")
            draft.mkdir(exist_ok=True)
            try:
                _save_mappable(model, draft)
                disk.rename(draft, folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return folder


def _save_mappable(model: Path, folder: Path) -> None:
    # The next level would tie the graph to this very processor.
    options = _options("ORT_ENABLE_EXTENDED")
    options.optimized_model_filepath = str(folder / GRAPH)
    configure = options.add_session_config_entry
    configure("session.optimized_model_external_initializers_file_name", WEIGHTS)
    configure("session.save_external_prepacked_constant_initializers", "1")
    _session(model, options)
    for name in (GRAPH, WEIGHTS):
        with (folder / name).open("rb") as saved:
            os.fsync(saved)


def _library() -> Any:
    # Its official builds report to Microsoft. Only this stops the uploader, and only if it is set
    # before the import: `disable_telemetry_events` leaves it running.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


def _options(optimisation: str) -> Any:
    options = _library().SessionOptions()
    options.graph_optimization_level = _library().GraphOptimizationLevel.__members__[optimisation]
    # Idle threads must sleep: the chat model needs the same cores.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_cpu_mem_arena = False
    options.log_severity_level = 3
    return options


def _session(path: Path, options: Any) -> Any:
    return _library().InferenceSession(path, options, providers=["CPUExecutionProvider"])
