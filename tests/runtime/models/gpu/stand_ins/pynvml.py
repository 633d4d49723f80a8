"""Stands in for NVIDIA's library. The folder in STAND_IN_MACHINE describes the cards."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import psutil

NVML_TEMPERATURE_GPU = 0
GIB = 2**30
# What a driver keeps for itself.
RESERVED = 0.4


class NVMLError(Exception):
    pass


def _machine():
    return Path(os.environ["STAND_IN_MACHINE"])


def _cards():
    return json.loads((_machine() / "cards.json").read_text())


def _lives(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _init():
    if not _cards():
        raise NVMLError("Driver Not Loaded")


def _handle(index):
    if _cards()[index].get("lost"):
        raise NVMLError("GPU is lost")
    return _cards()[index]


def _memory(card):
    servers = [json.loads(file.read_text()) for file in _machine().glob("server-*.json")]
    taken = sum(s["share"] for s in servers if s["gpu"] == card["uuid"] and _lives(s["engine"]))
    free = card["gib"] * (1 - taken) - RESERVED - card.get("used", 0)
    return SimpleNamespace(total=card["gib"] * GIB, free=int(free * GIB))


def _temperature(card, _sensor):
    if "celsius" not in card:
        raise NVMLError("Not Supported")
    return card["celsius"]


def _temperature_by(call, card, sensor):
    """A driver has both calls, unless its card names the only one."""
    if card.get("only", call) != call:
        raise NVMLError("Function Not Found")
    return _temperature(card, sensor)


def __getattr__(name):
    functions = {
        "nvmlInit": _init,
        "nvmlDeviceGetCount": lambda: len(_cards()),
        "nvmlDeviceGetHandleByIndex": _handle,
        "nvmlDeviceGetUUID": lambda card: card["uuid"],
        "nvmlDeviceGetName": lambda card: f"Stand-in {card['gib']}GB",
        "nvmlDeviceGetMemoryInfo": _memory,
        "nvmlDeviceGetTemperature": lambda *given: _temperature_by("deprecated", *given),
        "nvmlDeviceGetTemperatureV": lambda *given: _temperature_by("versioned", *given),
    }
    if name not in functions:
        raise AttributeError(name)
    return functions[name]
