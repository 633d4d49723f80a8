"""The checks that need no running NCA: SQLite, the data folder, models, Redis and GPUs."""

import asyncio
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import psutil

from nca.memory_store.errors import NcaError
from nca.memory_store.search.encoder import load_encoder
from nca.memory_store.storage import disk
from nca.memory_store.storage.database import check_file
from nca.memory_store.storage.keys import Keys
from nca.memory_store.storage.paths import has_content, shards_folder, users_folder
from nca.runtime.cluster.bus.server import redis_program
from nca.runtime.cluster.bus.streams import Bus
from nca.runtime.cluster.run_folder import RunFolder
from nca.runtime.configuration import unread_variables
from nca.runtime.doctor.finding import SUBJECTS, Finding
from nca.runtime.doctor.model_calls import check_model
from nca.runtime.models.chat import ModelRole
from nca.runtime.models.embedded.weights import cached_gguf, check_runnable, converted_path
from nca.runtime.models.gpu.checkpoints import cached_checkpoint
from nca.runtime.models.gpu.nvml import Gpu, gpus
from nca.runtime.models.gpu.plan import gib
from nca.runtime.models.gpu.planner import shares_for
from nca.runtime.models.gpu.vllm_command import INSTALL, VERSION, installed_version, vllm_program
from nca.runtime.models.usage import UsageLog
from nca.runtime.settings import DEFAULT_MODEL, ModelSettings, Settings

GB = 1e9
OLDEST_SQLITE = (3, 38)
LOW_DISK = 0.5 * GB
# The default model's download, and the file that it is converted to.
DOWNLOAD_BYTES = 5.3 * GB
MEMORY_FOR_EMBEDDED = 6 * GB


def diagnose(settings: Settings) -> list[Finding]:
    running = RunFolder(settings.data_dir).is_running()
    return [
        _sqlite(),
        *(Finding("note", "variable", f"{name} sets nothing") for name in unread_variables()),
        *_data_folder(settings.data_dir),
        *_problem("keys", Keys(settings.data_dir).all),
        *_problem("encoder", lambda: load_encoder(settings.memory.encoder)),
        *_models(settings),
        _redis(settings),
        *_gpus(settings, running=running),
        Finding("ok", "runtime", "running" if running else "not running; `nca chat` starts it"),
    ]


def _sqlite() -> Finding:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        return Finding(
            "problem",
            "SQLite",
            f"SQLite {sqlite3.sqlite_version} is older than 3.38. `uv run --managed-python` "
            "brings a Python with a newer one.",
        )
    return Finding("ok", "SQLite", sqlite3.sqlite_version)


def _problem(subject: str, check: Callable[[], object]) -> Iterator[Finding]:
    try:
        check()
    except NcaError as error:
        yield Finding("problem", subject, str(error))


def _nearest_existing(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if folder.exists())


def _data_folder(data_dir: Path) -> Iterator[Finding]:
    nearest = _nearest_existing(data_dir)
    free = shutil.disk_usage(nearest).free
    shards = (data_dir, *shards_folder(data_dir).glob("*"))
    files = [path for shard in shards for path in users_folder(shard).glob("*.db")]
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        yield Finding("problem", "data folder", f"{data_dir} cannot be written. Set NCA_DATA_DIR.")
    elif free < LOW_DISK:
        yield Finding(
            "problem", "data folder", f"The disk of {data_dir} has only {free / GB:.2f} GB free."
        )
    else:
        yield Finding(
            "ok", "data folder", f"{data_dir}, users: {len(files):,}, {free / GB:.0f} GB free"
        )
    for path in files:
        yield from _problem("memory", partial(_check_in_place, data_dir, path))


def _check_in_place(data_dir: Path, path: Path) -> None:
    with disk.files_kept_in_place(data_dir), disk.explained(path):
        if has_content(path):
            check_file(path)


def _models(settings: Settings) -> Iterator[Finding]:
    if settings.light:
        yield from _model(settings, settings.reasoner, ("reasoner",))
        yield from _model(settings, settings.light, ("light",))
    else:
        yield from _model(settings, settings.reasoner, ("reasoner", "light"))


def _model(
    settings: Settings, model: ModelSettings, roles: tuple[ModelRole, ...]
) -> Iterator[Finding]:
    async def called() -> list[Finding]:
        return [found async for found in check_model(model, roles, UsageLog(settings.data_dir))]

    subject = SUBJECTS[roles[0]]
    try:
        if model.url:
            yield from asyncio.run(called())
        elif model.vllm:
            yield Finding("ok", subject, f"{model.label}, on vLLM")
        elif settings.embedded:
            yield from _embedded_model(subject, model.label)
            if cached_gguf(model.label):
                yield from asyncio.run(called())
        else:
            yield Finding("problem", subject, "This profile needs a server. Set NCA_MODEL_URL.")
    except NcaError as error:
        yield Finding("problem", subject, str(error))


def _embedded_model(subject: str, name: str) -> Iterator[Finding]:
    check_runnable()
    free = shutil.disk_usage(_nearest_existing(converted_path(name))).free
    if weights := cached_gguf(name):
        yield Finding("ok", subject, f"{name}, at {weights}")
    elif name == DEFAULT_MODEL and free < DOWNLOAD_BYTES:
        needs = (
            f"{name} needs {DOWNLOAD_BYTES / GB:.1f} GB of disk, and {free / GB:.1f} GB is free."
        )
        yield Finding("problem", subject, needs)
    else:
        yield Finding("note", subject, f"{name} will be downloaded on first use")
    if (memory := psutil.virtual_memory().total) < MEMORY_FOR_EMBEDDED:
        yield Finding("note", "RAM", f"{memory / GB:.1f} GB is tight for a model on this machine")


def _redis(settings: Settings) -> Finding:
    async def ping(url: str) -> None:
        bus = Bus(url, "", settings.bus)
        try:
            await bus.check()
        finally:
            await bus.close()

    try:
        if settings.redis_url is None:
            return Finding("ok", "Redis", f"private, from {redis_program()}")
        asyncio.run(ping(settings.redis_url))
    except NcaError as error:
        return Finding("problem", "Redis", str(error))
    return Finding("ok", "Redis", "NCA_REDIS_URL answers")


def _gpus(settings: Settings, *, running: bool) -> Iterator[Finding]:
    devices = gpus()
    for gpu in devices:
        heat = "" if gpu.celsius is None else f", {gpu.celsius} °C"
        memory = f"{gib(gpu.free_bytes)} of {gib(gpu.total_bytes)} GiB free"
        yield Finding("ok", f"GPU {gpu.index}", f"{gpu.name}, {memory}{heat}")
    if not settings.gpu_models:
        if not devices:
            yield Finding("ok", "GPUs", "none, and none is needed")
    elif settings.address:
        yield Finding("note", "GPUs", "the cluster's are checked on their node; try --start")
    else:
        yield from _plan(settings, devices, running=running)
        yield _vllm()


def _plan(settings: Settings, devices: tuple[Gpu, ...], *, running: bool) -> Iterator[Finding]:
    if running:
        # What is in use is most likely in use by these very models.
        devices = tuple(gpu.model_copy(update={"free_bytes": gpu.total_bytes}) for gpu in devices)
    try:
        shares = shares_for(settings.gpu_models, devices)
    except NcaError as error:
        yield Finding("problem", "GPU plan", str(error))
        return
    for share in shares.values():
        fit = f"fits GPU {share.gpu.index}"
        given = f"{fit} when it is empty" if running else f"{fit}, with {gib(share.size)} GiB"
        yield Finding("ok", "GPU plan", f"{share.demand}: {given}")
        if not cached_checkpoint(name := share.demand.name):
            yield Finding("note", "GPU plan", f"{name} will be downloaded on first use")


def _vllm() -> Finding:
    try:
        program = vllm_program()
    except NcaError as error:
        return Finding("problem", "vLLM", str(error))
    if (version := installed_version(program)) == VERSION:
        return Finding("ok", "vLLM", f"{version}, at {program}")
    found = f"{program} is {version or 'of an unknown version'}"
    return Finding("note", "vLLM", f"{found}, and NCA's flags are for {VERSION}: `{INSTALL}`")
