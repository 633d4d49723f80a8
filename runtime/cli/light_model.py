"""The light model for a command: a running runtime's, or else one started for it alone."""

import asyncio
from collections.abc import Awaitable, Callable

from nca.memory_store.errors import NcaError
from nca.memory_store.memory import Memory
from nca.memory_store.operations import R
from nca.runtime.cluster.run_folder import RunFolder
from nca.runtime.launch import bridged
from nca.runtime.models.chat import ChatRequest, ModelCard
from nca.runtime.models.structured import Asker
from nca.runtime.settings import Settings
from nca.runtime.upkeep.sleep import profile_of

Send = Callable[[ChatRequest], Awaitable[str]]
Card = Callable[[], Awaitable[ModelCard]]


class LightModel(Asker):
    """The light model, and what it can be asked for."""

    def __init__(self, settings: Settings, send: Send, card: Card) -> None:
        super().__init__(send)
        self.profile = profile_of(settings, card)


def with_model(
    settings: Settings, memory: Memory, work: Callable[[Memory, LightModel], Awaitable[R]]
) -> R:
    """A runtime on the data folder lends its model, as background work. Else no Ray is started.

    The file is used directly either way: any process may write it.
    """

    async def through(send: Send, card: Card) -> R:
        return await work(memory, LightModel(settings, send, card))

    if not RunFolder(settings.data_dir).is_running():
        return asyncio.run(_without_runtime(settings, through))
    with bridged(settings) as (service, bridge):
        return bridge.wait(through(service.reasoner.ask, service.reasoner.light_card))


async def _without_runtime(settings: Settings, work: Callable[[Send, Card], Awaitable[R]]) -> R:
    from nca.runtime.models.chat import whole_answer
    from nca.runtime.models.downloads import download_models
    from nca.runtime.models.roles import model_for
    from nca.runtime.models.usage import Metered, UsageLog

    light = settings.light or settings.reasoner
    model = model_for(light, background=False)
    is_fetched = False
    failure: NcaError | None = None

    def fetch() -> None:
        """Nothing is downloaded or started until there is something to ask."""
        nonlocal is_fetched, failure
        if not is_fetched:
            is_fetched = True
            try:
                download_models(settings.model_copy(update={"reasoner": light, "light": None}))
            except NcaError as error:
                failure = error
        if failure:
            raise failure

    async def card() -> ModelCard:
        fetch()
        return await model.card()

    async def send(request: ChatRequest) -> str:
        fetch()
        return await whole_answer(Metered(model, UsageLog(settings.data_dir)), request)

    try:
        return await work(send, card)
    finally:
        await model.close()
