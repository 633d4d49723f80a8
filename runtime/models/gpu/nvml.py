"""This machine's GPUs, as NVIDIA's management library reports them."""

import os
from contextlib import suppress
from functools import cache

import structlog

from nca.memory_store.records import Record

VISIBLE = "CUDA_VISIBLE_DEVICES"
# Set by `confine_to`, so that a pinned actor still watches every GPU that NCA may use.
_VISIBLE_BEFORE = "_NCA_VISIBLE_DEVICES"

logger = structlog.get_logger()


class Gpu(Record):
    """`celsius` is None for a device with no sensor."""

    index: int
    uuid: str
    name: str
    total_bytes: int
    free_bytes: int
    celsius: int | None


def gpus() -> tuple[Gpu, ...]:
    """Those that CUDA_VISIBLE_DEVICES allows, in its order. Empty where there is no driver."""
    import pynvml

    try:
        pynvml.nvmlInit()
        devices = [_read(index) for index in range(pynvml.nvmlDeviceGetCount())]
    except pynvml.NVMLError:
        return ()
    allowed = os.environ.get(_VISIBLE_BEFORE, os.environ.get(VISIBLE))
    chosen = devices if allowed is None else _listed(allowed, devices)
    return tuple(dict.fromkeys(filter(None, chosen)))


def confine_to(gpu: Gpu) -> None:
    """By UUID, since CUDA and NVML number the same cards differently."""
    os.environ[_VISIBLE_BEFORE] = ",".join(device.uuid for device in gpus())
    os.environ[VISIBLE] = gpu.uuid


def _listed(allowed: str, devices: list[Gpu | None]) -> list[Gpu | None]:
    """As CUDA reads the list: numbers or the starts of UUIDs, up to the first that is neither."""
    chosen = []
    for entry in map(str.strip, allowed.split(",")):
        named = [gpu for gpu in devices if gpu and entry and gpu.uuid.startswith(entry)]
        if entry.isdecimal() and int(entry) < len(devices):
            chosen.append(devices[int(entry)])
        elif len(named) == 1:
            chosen.append(named[0])
        elif not (entry.startswith("GPU-") and None in devices):
            break
    return chosen


def _read(index: int) -> Gpu | None:
    """One card that has fallen off the bus must not hide the others."""
    import pynvml

    try:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        uuid, name = pynvml.nvmlDeviceGetUUID(handle), pynvml.nvmlDeviceGetName(handle)
        memory = pynvml.nvmlDeviceGetMemoryInfo(handle)
    except pynvml.NVMLError as error:
        _warn_once(index, str(error))
        return None
    return Gpu(
        index=index,
        uuid=uuid,
        name=name,
        total_bytes=memory.total,
        free_bytes=memory.free,
        celsius=_celsius(handle),
    )


def _celsius(handle: object) -> int | None:
    import pynvml

    # The second is deprecated, and all that an older driver has.
    for read in (pynvml.nvmlDeviceGetTemperatureV, pynvml.nvmlDeviceGetTemperature):
        with suppress(pynvml.NVMLError):
            return int(read(handle, pynvml.NVML_TEMPERATURE_GPU))
    return None


@cache
def _warn_once(index: int, reason: str) -> None:
    logger.warning("gpu_unreadable", index=index, reason=reason)
