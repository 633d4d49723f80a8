"""How a command gets a runtime: it starts its folder's, attaches to it, or joins a cluster."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

import structlog

from nca.memory_store.errors import InvalidInputError, NcaError, UnavailableError
from nca.runtime.cluster import private_ray
from nca.runtime.cluster.connection import connection
from nca.runtime.cluster.keeper_client import KeeperClient
from nca.runtime.cluster.layout import Layout
from nca.runtime.cluster.run_folder import RunFolder
from nca.runtime.models.downloads import download_models
from nca.runtime.settings import ClusterSettings, ModelSettings, Settings

WATCH_SECONDS = 1

logger = structlog.get_logger()


class Membership:
    """Ray gives a process one connection, so a process belongs to one runtime at a time."""

    _current: "Membership | None" = None
    _changing = threading.Lock()
    layout: Layout

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        # Each is told when the actors have been replaced by others.
        self.followers: list[Callable[[Layout], None]] = []
        self._holders = 0
        self._leaving = ExitStack()
        self._left = threading.Event()

    @classmethod
    def enter(cls, settings: Settings, *, start: bool = True) -> "Membership":
        """Without `start`, a cluster on which NCA is not running is an error."""
        with cls._changing:
            membership = cls._current or cls(settings)
            if membership.settings.data_dir != settings.data_dir:
                raise InvalidInputError(
                    f"This process already uses {membership.settings.data_dir}. Close that mind "
                    "first, or keep people apart with `user`."
                )
            addresses = {membership.settings.address, settings.address}
            if len(addresses) > 1 and (None in addresses or "auto" not in addresses):
                raise InvalidInputError(
                    "This process already has a mind with another `address`. Close that first."
                )
            if cls._current is None:
                membership._connect(start)
            cls._current = membership
            membership._holders += 1
            return membership

    def leave(self) -> None:
        with self._changing:
            self._holders -= 1
            if not self._holders:
                Membership._current = None
                self._left.set()
                self._leaving.close()

    def _connect(self, start: bool) -> None:
        try:
            watch = self._join_cluster(start) if self.settings.address else self._attach()
        except BaseException:
            self._leaving.close()
            raise
        running, wanted = self.layout.settings, self.settings
        if wanted.reasoner.label not in (ModelSettings().label, running.reasoner.label):
            _warn_unchanged("another model", model=running.reasoner.label)
        if wanted.cluster not in (ClusterSettings(), running.cluster):
            _warn_unchanged("another layout", **dict(running.cluster))
        threading.Thread(target=self._watch, args=(watch,), daemon=True).start()

    def _attach(self) -> Callable[[], None]:
        private_ray.prepare(private=True)
        run = RunFolder(self.settings.data_dir)
        if run.is_on_cluster():
            raise InvalidInputError(
                f"{self.settings.data_dir} is being served on a Ray cluster. Join that with "
                "`--address auto`, or end it with `nca down`."
            )
        if not run.is_running():
            download_models(self.settings)
        keeper = KeeperClient(self.settings)
        self._leaving.callback(keeper.leave)
        self._leaving.enter_context(_joined(keeper.contact().address, borrow=False))
        self.layout = self._published()
        return lambda: self._replace_dead_keeper(keeper)

    def _join_cluster(self, start: bool) -> Callable[[], None]:
        self._leaving.enter_context(on_cluster(self.settings))

        from nca.runtime.cluster.actors.lifecycle import plan_for_cluster, start_actors

        running = Layout.running(self.settings.namespace)
        if start and not running:
            download_models(self.settings)
            running = plan_for_cluster(self.settings).publish()
        self.layout = running or self._published()
        if start:
            start_actors(self.layout)
        return lambda: self._follow(Layout.running(self.settings.namespace))

    def _published(self) -> Layout:
        if running := Layout.running(self.settings.namespace):
            return running
        raise UnavailableError(
            f"NCA is not running on {self.settings.data_dir}. `nca up` starts it."
        )

    def _watch(self, check: Callable[[], None]) -> None:
        while not self._left.wait(WATCH_SECONDS):
            try:
                with self._changing:
                    if not self._left.is_set():
                        check()
            except (NcaError, OSError) as error:
                logger.warning("runtime_unreachable", reason=str(error))

    def _replace_dead_keeper(self, keeper: KeeperClient) -> None:
        if connection.is_open and not keeper.has_lost_keeper():
            return
        logger.warning("runtime_restarting")
        _disconnect()
        # The private Redis went with its keeper.
        own = {"redis_url": self.settings.redis_url}
        keeper.find_next_keeper(self.layout.settings.model_copy(update=own))
        _connect(keeper.contact().address)
        self._follow(self._published())

    def _follow(self, layout: Layout | None) -> None:
        if layout and layout != self.layout:
            self.layout = layout
            for follower in list(self.followers):
                follower(layout)


def on_cluster(settings: Settings) -> AbstractContextManager[None]:
    """Joins the cluster that the settings name."""
    assert settings.address
    if RunFolder(settings.data_dir).is_running():
        raise InvalidInputError(
            f"{settings.data_dir} has a private runtime, which commands reach without --address. "
            "It ends with the last of them."
        )
    private_ray.prepare(private=False)
    return _joined(settings.address, borrow=True)


@contextmanager
def _joined(address: str, *, borrow: bool) -> Iterator[None]:
    """With `borrow`, the caller's own connection will do."""
    import ray

    if ray.is_initialized():
        if not borrow:
            raise InvalidInputError('Ray is already running in this process. Pass address="auto".')
        connection.open()
        yield
        return
    _connect(address)
    try:
        yield
    finally:
        _disconnect()


def _connect(address: str) -> None:
    import ray

    try:
        private_ray.join(address)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise UnavailableError(f"Cannot join the Ray cluster at {address}: {error}") from None
    connection.open()


def _disconnect() -> None:
    import ray

    connection.close()
    ray.shutdown()


def _warn_unchanged(what: str, **details: object) -> None:
    logger.warning(
        f"This data folder's runtime is already running with {what}, and keeps it", **details
    )
