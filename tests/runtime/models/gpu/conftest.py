"""A machine with stand-ins for NVML and vLLM. No test here has met a real GPU."""

import json
import os
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import pytest

STAND_INS = Path(__file__).with_name("stand_ins")
GIB = 2**30
# 64 KiB of cache a token.
CONFIG = {
    "model_type": "qwen3",
    "num_hidden_layers": 32,
    "num_attention_heads": 16,
    "num_key_value_heads": 4,
    "hidden_size": 2048,
}


class Machine:
    def __init__(self, folder, nvml):
        self.folder = folder
        self.lives = nvml._lives

    def plug_in(self, *cards):
        """Each is its size in GiB, or a table with more to say."""
        tables = [card if isinstance(card, dict) else {"gib": card} for card in cards]
        named = [{"uuid": f"GPU-{'abcd'[n] * 8}"} | table for n, table in enumerate(tables)]
        (self.folder / "cards.json").write_text(json.dumps(named))

    def model(self, name, gib):
        (folder := self.folder / name).mkdir(exist_ok=True)
        (folder / "config.json").write_text(json.dumps(CONFIG))
        with (folder / "model.safetensors").open("wb") as sparse:
            sparse.truncate(gib * GIB)
        return str(folder)

    @property
    def servers(self):
        """Every one that was started, oldest first."""
        files = self.folder.glob("server-*.json")
        return sorted((json.loads(file.read_text()) for file in files), key=lambda s: s["at"])

    def calls_to(self, server):
        lines = (self.folder / f"calls-{server['pid']}.jsonl").read_text().splitlines()
        return list(map(json.loads, lines))

    def is_gone(self, server):
        return not (self.lives(server["pid"]) or self.lives(server["engine"]))


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """GPUs of 8 and 16 GB, for this process and its children."""
    (folder := tmp_path / "machine").mkdir()
    (tmp_path / "data" / "run").mkdir(parents=True)
    spec = spec_from_file_location("pynvml", STAND_INS / "pynvml.py")
    spec.loader.exec_module(nvml := module_from_spec(spec))
    monkeypatch.setitem(sys.modules, "pynvml", nvml)
    script = f'#!/bin/sh\nexec "{sys.executable}" -S "{STAND_INS / "vllm_serve.py"}" "$@"\n'
    (folder / "vllm").write_text(script)
    (folder / "vllm").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(STAND_INS), prepend=os.pathsep)
    monkeypatch.setenv("STAND_IN_MACHINE", str(folder))
    monkeypatch.setenv("NCA_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("NCA_CONFIG", "dual-gpu")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    machine = Machine(folder, nvml)
    machine.plug_in(8, 16)
    return machine


@pytest.fixture
def local_models(machine, monkeypatch):
    """In place of the profile's, which would be downloaded."""
    monkeypatch.setenv("NCA_MODEL", machine.model("large", 9))
    monkeypatch.setenv("NCA_LIGHT__NAME", machine.model("small", 3))
