"""How the memory puts a prompt to a model that somebody else has."""

from collections.abc import Awaitable
from typing import Protocol, TypeVar

from pydantic import BaseModel

Shape = TypeVar("Shape", bound=BaseModel)


class Ask(Protocol):
    def __call__(
        self, prompt: str, shape: type[Shape], tokens: int = ..., /, **values: object
    ) -> Awaitable[Shape]:
        """Put a prompt from `configs/prompts` to the light model, as background work."""
