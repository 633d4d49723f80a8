"""Log lines never hold what anyone said, and never fail the work that they report on."""

import logging
import sys
from contextlib import suppress
from pathlib import Path

import structlog


class _Writer:
    def __init__(self, file: Path | None) -> None:
        self._file = file

    def msg(self, line: str) -> None:
        with suppress(OSError):
            if self._file and self._file.parent.is_dir():
                with self._file.open("a", encoding="utf-8") as log:
                    log.write(f"{line}\n")
            else:
                sys.stderr.write(f"{line}\n")

    debug = info = warning = error = exception = critical = msg


def configure_logs(
    level: int = logging.WARNING, *, json: bool = False, file: Path | None = None
) -> None:
    """To stderr, unless `file` is given and its folder exists on this machine."""
    render = (
        structlog.processors.JSONRenderer() if json else structlog.dev.ConsoleRenderer(colors=False)
    )
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Writer(file),
    )
