"""What the routes share, and how a route asks for it."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Query, Request

from nca.memory_store.records import Name
from nca.runtime.gateway.access.identity import DEFAULT_USER, Access, Caller
from nca.runtime.gateway.state.admission import Admission
from nca.runtime.gateway.state.earlier_responses import EarlierResponses
from nca.runtime.gateway.state.imports import LatestImports
from nca.runtime.gateway.state.metrics import Metrics
from nca.runtime.gateway.state.private_messages import PrivateMessages
from nca.runtime.gateway.state.readings import Readings
from nca.runtime.loop.records import Turn, TurnRequest
from nca.runtime.models.chat import ChatRequest, Delta

if TYPE_CHECKING:
    from nca.runtime.service import Service


class Gateway:
    def __init__(self, service: "Service", access: Access) -> None:
        self.service = service
        self.access = access
        self.settings = service.settings.gateway
        self.admission = Admission(self.settings, embedded=service.settings.reasoner.is_embedded)
        self.metrics = Metrics(self.admission)
        self.private_messages = PrivateMessages()
        self.earlier_responses = EarlierResponses()
        self.imports = LatestImports()
        self.readings = Readings(service)

    async def stream_turn(self, request: TurnRequest) -> AsyncGenerator[Delta | Turn]:
        async with aclosing(self.service.stream_turn(request)) as events:
            async for event in events:
                if isinstance(event, Turn):
                    self.metrics.count_turn(event)
                yield event

    async def ask_light_model(self, request: ChatRequest) -> str:
        """Somebody waits for the answer, so it is admitted as a turn is."""
        async with self.admission.turn(object()):
            return await self.service.reasoner.ask_for_turn(request)

    @contextmanager
    def erasing(self, user: str) -> Iterator[None]:
        """Around a forget or an edit: an import's report may quote what is gone."""
        try:
            yield
        finally:
            self.imports.drop_ended(user)


# These are coroutines because FastAPI would give a plain function a thread.
async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


async def _caller(request: Request) -> Caller:
    caller: Caller = request.auth
    return caller


async def _user(
    request: Request,
    user: Annotated[Name, Query(description="Whose memory. A user key decides.")] = DEFAULT_USER,
) -> str:
    return (await _caller(request)).user_for(user)


TheGateway = Annotated[Gateway, Depends(_gateway)]
TheCaller = Annotated[Caller, Depends(_caller)]
TheUser = Annotated[str, Depends(_user)]
