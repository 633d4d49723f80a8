"""Reading a typed answer out of whatever a model sends back."""

import re
from contextlib import suppress
from typing import Any

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import from_json

from nca.memory_store.errors import UnavailableError
from nca.memory_store.knowledge.ask import Shape
from nca.memory_store.knowledge.schemas import conformed, strict
from nca.memory_store.records import encodable

_THINKING = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*\Z", re.DOTALL)


class Answer(BaseModel):
    model_config = ConfigDict(
        frozen=True, defer_build=True, coerce_numbers_to_str=True, str_strip_whitespace=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}


def _sound_items(items: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(items)
    except ValidationError as error:
        unsound = {problem["loc"][0] for problem in error.errors() if problem["loc"]}
        if not 0 < len(unsound) < len(items):
            raise
        return validate([item for place, item in enumerate(items) if place not in unsound])


# For a list: one malformed item does not cost the rest.
Lenient = WrapValidator(_sound_items)


class UnreadableAnswerError(UnavailableError):
    """The model answered, but not in the shape that was asked for."""


class CutShortError(UnreadableAnswerError):
    """The answer ran out of room before it was whole. Asking for less may do."""


def without_thinking(text: str) -> str:
    return _THINKING.sub("", text)


def json_object_in(output: str) -> dict[str, Any]:
    """The first object, be it fenced, after thinking or prose, or cut short. Else empty."""
    text = without_thinking(encodable(output))
    if "{" in text:
        with suppress(ValueError):
            return dict(from_json(text[text.index("{") :], allow_partial="trailing-strings"))
    return {}


def read_answer(prompt: str, shape: type[Shape], output: str) -> Shape:
    if _is_cut_short(output):
        raise CutShortError(f"The model's answer to {prompt!r} was cut short.")
    answer = conformed(json_object_in(output), strict(shape.model_json_schema()))
    # A shape's defaults must not pass prose, or some other object, for "nothing to say".
    if answer or without_thinking(output).strip() == "{}":
        with suppress(ValueError):
            return shape.model_validate(answer)
    raise UnreadableAnswerError(f"The model's answer to {prompt!r} was unreadable.")


def _is_cut_short(output: str) -> bool:
    """Whether it is sound JSON as far as it goes, and never closes."""
    _, opening, rest = without_thinking(encodable(output)).partition("{")
    try:
        from_json(opening + rest)
    except ValueError as error:
        return bool(opening) and str(error).startswith("EOF while parsing")
    return False
