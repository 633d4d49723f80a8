"""Six subminds study each turn, and ask much the same of it."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    """The latest few answers to one kind of read. Callers share them, and so change none."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._lock = threading.Lock()
        self._answers: dict[Hashable, T] = {}

    def get(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """Whoever asks meanwhile waits, since it is likely for the same."""
        with self._lock:
            if key not in self._answers:
                self._answers[key] = work_out()
                if len(self._answers) > self._most:
                    del self._answers[next(iter(self._answers))]
            return self._answers[key]
