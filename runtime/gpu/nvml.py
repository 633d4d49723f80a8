"""This machine's GPUs, as NVIDIA's management library reports them."""

from nca.memory_store.records import Record


class Gpu(Record):
    """`celsius` is None for a device with no sensor."""

    index: int
    uuid: str
    name: str
    total_bytes: int
    free_bytes: int
    celsius: int | None


def gpus() -> tuple[Gpu, ...]:
    """Empty where there is no driver."""
    import pynvml

    try:
        pynvml.nvmlInit()
        return tuple(map(_read, range(pynvml.nvmlDeviceGetCount())))
    except pynvml.NVMLError:
        return ()


def _read(index: int) -> Gpu:
    import pynvml

    handle = pynvml.nvmlDeviceGetHandleByIndex(index)
    memory = pynvml.nvmlDeviceGetMemoryInfo(handle)
    return Gpu(
        index=index,
        uuid=pynvml.nvmlDeviceGetUUID(handle),
        name=pynvml.nvmlDeviceGetName(handle),
        total_bytes=memory.total,
        free_bytes=memory.free,
        celsius=pynvml.nvmlDeviceGetTemperature(handle, pynvml.NVML_TEMPERATURE_GPU),
    )
