"""Times as they are typed in options."""

from datetime import datetime


def moment(option: str, value: str | None) -> datetime | None:
    from pydantic import TypeAdapter, ValidationError

    from nca.memory_store.errors import InvalidInputError, explain
    from nca.memory_store.transfer.lines import OptionalDate

    try:
        return TypeAdapter[datetime | None](OptionalDate).validate_python(value)
    except ValidationError as error:
        raise InvalidInputError(f"{option}: {explain(error)}.") from None
