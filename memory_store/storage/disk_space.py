"""Refuses new messages before the disk is full, so that nothing fails halfway."""

import shutil
from pathlib import Path

from nca.memory_store.errors import StorageError
from nca.memory_store.settings import DiskSettings


def free_mb(file: Path) -> float:
    try:
        return shutil.disk_usage(file.parent).free / 1e6
    except OSError as error:
        raise StorageError(f"Cannot use {file}: {error.strerror}.") from error


def check_room(file: Path, settings: DiskSettings) -> None:
    if (free := free_mb(file)) < settings.refuse_mb:
        raise StorageError(
            f"The disk is nearly full ({free:,.0f} MB free), so the message was not stored. Free "
            "some space and send it again. Recall and forgetting still work."
        )
