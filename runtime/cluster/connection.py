"""This process's one connection to Ray, which is replaced if a private Ray dies."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Connection:
    def __init__(self) -> None:
        # What was begun under an earlier number will never finish.
        self.generation = 0
        self._lock = threading.Lock()
        self.is_open = True

    @contextmanager
    def used(self, generation: int) -> Iterator[None]:
        """Around a quick call into Ray, which may crash if it is shut down meanwhile."""
        with self._lock:
            if not self.is_open or generation != self.generation:
                raise ConnectionError
            yield

    def close(self) -> None:
        with self._lock:
            self.is_open = False
            self.generation += 1

    def open(self) -> None:
        with self._lock:
            self.is_open = True


connection = Connection()
