"""A base for the answers of models, which do not all keep to a schema."""

from typing import Any

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)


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
