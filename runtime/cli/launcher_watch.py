"""`uv run` stays as our parent, and cannot pass on a `kill -9`."""

import os
import threading
import time

WATCH_SECONDS = 1


def exit_with_uv() -> None:
    """Whoever kills `uv run nca …` means to end NCA."""
    if "UV_RUN_RECURSION_DEPTH" not in os.environ:
        return
    import psutil

    parent = psutil.Process().parent()
    if parent is None or parent.name() != "uv":
        return

    def watch() -> None:
        while os.getppid() == parent.pid:
            time.sleep(WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
