"""What every record of an export shares."""

import json
from collections.abc import Sequence
from enum import Enum
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, JsonValue

from nca.memory_store.knowledge.portrait.entries import line_id
from nca.memory_store.records import LoggedMessage, Moment, Record, encodable
from nca.memory_store.transfer.parsing.dates import read_date

# Well inside SQLite's integers.
Count = Annotated[int, Field(ge=0, le=2**53)]
Date = Annotated[Moment, BeforeValidator(read_date)]
OptionalDate = Annotated[Moment | None, BeforeValidator(read_date)]
Share = Annotated[float, Field(ge=0, le=1)]
# With no lone surrogate, which could not be exported again.
JsonObject = Annotated[
    dict[str, JsonValue],
    AfterValidator(lambda value: json.loads(encodable(json.dumps(value, ensure_ascii=False)))),
]


class ExportRecord(Record):
    """One line of an export. Each subclass gives `type` its name as a default."""

    model_config = ConfigDict(
        coerce_numbers_to_str=True, ser_json_bytes="base64", val_json_bytes="base64"
    )

    type: str


class Restored(Enum):
    """What became of a record. Where it was skipped, the value is the reason that users read."""

    STORED = "stored"
    KNOWN = "known"
    FORGOTTEN = "forgotten earlier"
    CONFLICT = "its id already names other text"
    OUTDATED = "not in a newer export that was imported earlier"
    MALFORMED = "it does not have the fields of its kind"
    ORPHAN = "its message is not in this memory"


def basis_of(sources: Sequence[LoggedMessage]) -> str:
    """A hash of their text. A record made of other text could bring back forgotten words."""
    return line_id(json.dumps(sorted((message.id, message.text) for message in sources)))
