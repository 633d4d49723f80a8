"""What a data folder runs on, as Ray itself records it. Whoever joins goes by this."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self, cast

from nca.configs import release
from nca.memory_store.errors import UnavailableError
from nca.memory_store.records import Record
from nca.runtime.settings import Settings

ANSWER_SECONDS = 10
# What describes the actors. The rest, such as the gateway's limits, is each command's own.
_SHARED = ("cluster", "redis_url", "reasoner", "light", "embedded", "memory", "bus")
_LAYOUT, _LABEL = b"layout", b"label"


class Layout(Record):
    # Those of the command that started the actors.
    settings: Settings
    # The address of that command's node. None for a private Ray, which has only one.
    node: str | None = None
    # Whether shards wait for nodes that declare them, rather than stay on `node`.
    declared: bool = False
    owns_redis: bool = False

    def adopted_by(self, settings: Settings) -> Settings:
        return settings.model_copy(update={name: getattr(self.settings, name) for name in _SHARED})

    def publish(self) -> Self:
        """The first to be published stands."""
        # Pickled, secrets and all, as Ray holds them in the actors' arguments too.
        stored = f"{release()} ".encode() + pickle.dumps(self)
        _put(self.settings.namespace, _LAYOUT, stored, overwrite=False)
        return self.running(self.settings.namespace) or self

    @classmethod
    def running(cls, namespace: str) -> Self | None:
        if not (stored := _get(namespace, _LAYOUT)):
            return None
        theirs, _, pickled = stored.partition(b" ")
        if theirs.decode() != release():
            raise UnavailableError(
                f"This data folder is being served by NCA {theirs.decode()}, and this is "
                f"{release()}. Stop that first: on a cluster, with `nca down`."
            )
        return cast(Self, pickle.loads(pickled))


def withdraw(namespace: str) -> None:
    """The label stays, or the next start could take an empty folder for shard 0's."""
    with _store() as store:
        store.internal_kv_del(_LAYOUT, False, namespace.encode(), ANSWER_SECONDS)


def root_label(namespace: str) -> str | None:
    """The id of shard 0's files, which outlasts a shard 0 that comes back without them."""
    return (_get(namespace, _LABEL) or b"").decode() or None


def publish_root_label(namespace: str, label: str) -> None:
    _put(namespace, _LABEL, label.encode(), overwrite=True)


def _get(namespace: str, key: bytes) -> bytes | None:
    with _store() as store:
        stored: bytes | None = store.internal_kv_get(key, namespace.encode(), ANSWER_SECONDS)
    return stored


def _put(namespace: str, key: bytes, value: bytes, *, overwrite: bool) -> None:
    with _store() as store:
        store.internal_kv_put(key, value, overwrite, namespace.encode(), ANSWER_SECONDS)


@contextmanager
def _store() -> Iterator[Any]:
    from ray.exceptions import RayError
    from ray.experimental.internal_kv import internal_kv_get_gcs_client

    if (client := internal_kv_get_gcs_client()) is None:  # type: ignore[no-untyped-call]
        raise UnavailableError("This process has left its Ray cluster.")
    try:
        yield client
    except RayError as error:
        raise UnavailableError(f"Ray's head node is not answering ({error}).") from None
