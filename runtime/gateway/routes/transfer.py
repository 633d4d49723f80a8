"""Import and export. The file passes through the data folder, since it may not fit in memory."""

import asyncio
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Annotated, Literal

import psutil
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from nca.memory_store.errors import StorageError
from nca.memory_store.forgetting.erasure import Forgotten
from nca.memory_store.records import Name, Record
from nca.memory_store.transfer.formats.mem0 import SeveralUsersError
from nca.memory_store.transfer.importing import ImportReport, IncompleteImportError
from nca.memory_store.transfer.past_imports import PastImport
from nca.runtime.gateway.errors import RefusedError
from nca.runtime.gateway.gateway import TheGateway, TheUser
from nca.runtime.gateway.http import bodies
from nca.runtime.gateway.state.imports import ImportStatus

PIECE_BYTES = 256 * 1024
_SCRATCH = "transfer"
_DOWNLOADS = {
    "jsonl": ("memory.jsonl", "application/x-ndjson"),
    "memory-md": ("MEMORY.md", "text/markdown"),
    "workspace": ("memory.zip", "application/zip"),
}
_ANY_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}

router = APIRouter(prefix="/v1", tags=["transfer"])


class Imports(Record):
    imports: list[PastImport]
    latest: ImportStatus | None


@router.post(
    "/import",
    response_model=ImportReport,
    openapi_extra={"requestBody": {"required": True, "content": _ANY_FILE}},
)
async def import_file(
    request: Request,
    gateway: TheGateway,
    user: TheUser,
    name: Annotated[Name | None, Query(description="The file's name.")] = None,
    mem0_user: Annotated[Name | None, Query(description="Whose part of a Mem0 dump.")] = None,
) -> ImportReport | Response:
    """The body is a file that `nca import` reads. Its format is detected.

    A cut-off file gets 422. If part of it was stored, the report's fields stand beside `error`.
    """
    limits = gateway.settings
    size = int(request.headers.get("content-length", 0))
    with (
        gateway.imports.tracking(user, name) as status,
        _scratch(gateway.service.settings.data_dir) as folder,
    ):
        with (upload := folder / "The upload").open("wb") as file:
            async for piece in bodies.pieces(
                request, limits.max_import_bytes, limits.stall_seconds
            ):
                await asyncio.to_thread(file.write, piece)
                status.progress = file.tell() / size if size else 0
        status.state = "reading"
        try:
            # A file can hold corrections and tombstones.
            with gateway.erasing(user):
                report = await gateway.service.memory(user).import_file(
                    upload, name=name, mem0_user=mem0_user
                )
        except IncompleteImportError as error:
            status.error, status.report = str(error), error.report
            refused = RefusedError(422, "incomplete_import", str(error))
            return refused.response(**error.report.model_dump(mode="json"))
        except SeveralUsersError as error:
            status.error = str(error)
            return RefusedError(422, "several_users", str(error)).response(mem0_users=error.users)
        status.report, status.progress, status.messages = report, 1, report.total
        return report


@router.get("/imports")
async def list_imports(gateway: TheGateway, user: TheUser) -> Imports:
    """The imports that can be undone, newest first, and how the latest sent here is going."""
    if latest := gateway.imports.of(user):
        latest = latest.model_copy()
        if latest.state == "reading":
            memory = gateway.service.memory(user)
            latest.progress, latest.messages = await memory.past_imports.progress(latest.started_at)
    imports = await gateway.service.memory(user).imports()
    return Imports(imports=imports, latest=latest)


@router.delete("/imports/{id}")
async def forget_import(id: Name, gateway: TheGateway, user: TheUser) -> Forgotten:
    """Remove what an import added, and bring back what it replaced."""
    with gateway.erasing(user):
        return await gateway.service.memory(user).forget_import(id)


@router.get(
    "/export",
    response_class=Response,
    responses={200: {"content": {media_type: {} for _, media_type in _DOWNLOADS.values()}}},
)
async def export_memory(
    gateway: TheGateway,
    user: TheUser,
    format: Literal["jsonl", "memory-md", "workspace"] = "jsonl",
) -> Response:
    """A user's memory as a file. `jsonl` is lossless, and `workspace` is a ZIP to read."""
    name, media_type = _DOWNLOADS[format]
    with _scratch(gateway.service.settings.data_dir) as folder:
        await gateway.service.memory(user).export(folder / name, format=format)
        file = (folder / name).open("rb")
    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Content-Length": str(os.fstat(file.fileno()).st_size),
    }
    return StreamingResponse(_read_out(file), headers=headers, media_type=media_type)


def clear_abandoned(data_dir: Path) -> None:
    """The uploads and exports of a killed gateway would outlive a later forget."""
    for folder in (data_dir / "run").glob(f"{_SCRATCH}-[0-9]*-*"):
        pid = int(folder.name.split("-")[1])
        if pid == os.getpid() or not psutil.pid_exists(pid):
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _scratch(data_dir: Path) -> Iterator[Path]:
    try:
        (data_dir / "run").mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f"{_SCRATCH}-{os.getpid()}-", dir=data_dir / "run") as name:
            yield Path(name)
    except OSError as error:
        raise StorageError(f"Cannot write in {data_dir}: {error.strerror}.") from error


def _read_out(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while piece := file.read(PIECE_BYTES):
            yield piece
