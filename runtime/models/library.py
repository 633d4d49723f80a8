"""An OpenAI-compatible endpoint for `MemoryStore.sleep`. It needs no Ray."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import ValidationError

from nca.memory_store.errors import InvalidInputError, explain
from nca.memory_store.knowledge.ask import Ask
from nca.memory_store.knowledge.calls import GetProfile, ModelProfile
from nca.runtime.models.chat import whole_answer
from nca.runtime.models.remote.endpoint import Endpoint
from nca.runtime.models.structured import Asker
from nca.runtime.settings import ModelSettings


@dataclass(frozen=True)
class RemoteModel:
    url: str
    settings: ModelSettings

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[tuple[Ask, GetProfile]]:
        async def profile() -> ModelProfile:
            return ModelProfile(window=(await endpoint.card()).window)

        endpoint = Endpoint(self.url, self.settings)
        try:
            yield Asker(partial(whole_answer, endpoint)), profile
        finally:
            await endpoint.close()


def chat_model(
    url: str, name: str | None = None, *, api_key: str | None = None, **settings: Any
) -> RemoteModel:
    """With no `name`, the server's first. `settings` are `[reasoner]`'s, such as `window`."""
    try:
        checked = ModelSettings.model_validate(
            {"url": url or "", "name": name, "api_key": api_key or None, **settings}
        )
    except ValidationError as error:
        raise InvalidInputError(f"chat_model: {explain(error)}") from None
    return RemoteModel(checked.url or url, checked)
