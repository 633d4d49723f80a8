"""Whether an actor answers. That, and not how long its work takes, decides when to give up."""

import math
import threading
import time
from concurrent.futures import Future
from typing import Any

import ray
from ray.exceptions import ActorDiedError, RayError, RayTaskError

from nca.memory_store.records import Record
from nca.runtime.cluster.connection import connection

# A call that has taken this long is worth a ping, and a ping that has is worth waiting out.
CHECK_SECONDS = 1.0


class ActorStatus(Record):
    name: str
    pid: int | None = None
    node: str | None = None
    gpu: str | None = None
    alive: bool = False


class HealthCheck:
    """It belongs to no event loop: its pings end on Ray's threads."""

    def __init__(self, name: str, namespace: str) -> None:
        self._name = name
        self._namespace = namespace
        self._handle: Any = None
        self._generation = connection.generation
        self._silent_since: float | None = None
        self._failed_at: float | None = None
        self._heard_at = -math.inf
        self._pinging = False
        # No actor has this name, so there is no restart to wait for.
        self.missing = False

    @property
    def silence(self) -> float:
        return time.monotonic() - since if (since := self._silent_since) else 0

    @property
    def is_healthy(self) -> bool:
        return self._failed_at is None and self.silence < CHECK_SECONDS

    def handle(self) -> Any:
        """None until it has been looked up on the present connection."""
        if self._generation != connection.generation:
            self._generation, self._handle, self._pinging = connection.generation, None, False
        return self._handle

    def look_up(self) -> Any:
        """Blocks."""
        with connection.used(generation := connection.generation):
            self.handle()
        try:
            handle = ray.get_actor(self._name, self._namespace)
        except ValueError:
            self.missing = True
            raise ConnectionError from None
        with connection.used(generation):
            self._handle, self.missing = handle, False
        return handle

    def heard(self) -> None:
        self._silent_since = self._failed_at = None
        self._heard_at = time.monotonic()

    def failed(self, error: BaseException) -> None:
        if isinstance(error, ActorDiedError):
            # Perhaps for good, and then another may take its name.
            self._handle = None
        self._failed_at = time.monotonic()
        self._silent_since = self._silent_since or self._failed_at

    def probe(self, forget_after: float) -> None:
        """Sends a ping, unless one is on its way. An old failure says nothing of the present."""
        self.handle()
        now = time.monotonic()
        # However many calls are waiting, one ping a second serves them all.
        if not self._silent_since and now - self._heard_at < CHECK_SECONDS:
            return
        is_stale = not self._pinging and now - (self._failed_at or now) > forget_after
        if is_stale or not self._silent_since:
            self._silent_since = now
        if not self._pinging:
            self._pinging = True
            threading.Thread(target=self._ping, args=(self._generation,), daemon=True).start()

    def _ping(self, generation: int) -> None:
        def ended(error: BaseException | None) -> None:
            if generation == self._generation:
                if error is None or isinstance(error, RayTaskError):
                    self.heard()
                else:
                    self.failed(error)
                self._pinging = False

        try:
            handle = self.handle() or self.look_up()
            with connection.used(generation):
                answer: Future[None] = handle.call.remote("ping").future()
        except (RayError, ConnectionError, RuntimeError) as error:
            ended(error)
        else:
            answer.add_done_callback(lambda done: ended(done.exception()))
