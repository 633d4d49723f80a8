"""Settings with a few values changed, however deep they lie."""

from typing import Any, TypeVar

from pydantic import BaseModel

S = TypeVar("S", bound=BaseModel)


def changed(settings: S, change: dict[str, Any]) -> S:
    return settings.model_validate(_merged(settings.model_dump(), change))


def _merged(base: dict[str, Any], change: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base[key], value) if isinstance(value, dict) else value
        for key, value in change.items()
    }
