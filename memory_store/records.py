"""The values that cross process and file boundaries."""

import re
from datetime import date, datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from nca.memory_store.errors import InvalidInputError, TooLargeError
from nca.memory_store.metadata import Metadata

MAX_MESSAGE_BYTES = 1024 * 1024
# So many characters fit that limit in any script.
SAFE_MESSAGE_CHARACTERS = MAX_MESSAGE_BYTES // 4
MAX_NAME_LENGTH = 512

Role = Literal["user", "assistant", "tool"]
Mode = Literal["spotlight", "floodlight"]

_SURROGATE = re.compile("[\ud800-\udfff]")


def encodable(text: str) -> str:
    """A lone surrogate has no UTF-8 form, so it becomes the replacement character."""
    if not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def checked_text(text: str, what: str = "message") -> str:
    """The text as it can be stored, or the reason that it cannot be."""
    if len(text) > MAX_MESSAGE_BYTES or len((text := encodable(text)).encode()) > MAX_MESSAGE_BYTES:
        raise TooLargeError(
            f"The {what} is over the limit of 1 MB ({MAX_MESSAGE_BYTES:,} bytes). Send it in parts."
        )
    if not text.strip():
        raise InvalidInputError(f"The {what} is empty.")
    return text


def _in_range(moment: datetime) -> datetime:
    # Leaves room for date arithmetic and zone changes at either end of `datetime`'s range.
    if not 1000 <= moment.year <= 9000:
        raise ValueError("the year must be between 1000 and 9000")
    return moment


Text = Annotated[str, BeforeValidator(lambda v: checked_text(v) if isinstance(v, str) else v)]
Words = Annotated[str, BeforeValidator(lambda v: encodable(v) if isinstance(v, str) else v)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
Moment = Annotated[datetime, AfterValidator(_in_range)]


class Record(BaseModel):
    # Each of a dozen processes uses only a few of these, so none is compiled until it is used.
    model_config = ConfigDict(
        frozen=True, extra="forbid", hide_input_in_errors=True, defer_build=True
    )


class Message(Record):
    """Something said. `id` is the caller's own, and unique within the conversation."""

    text: Text
    id: Name | None = None
    role: Role = "user"
    speaker: Name | None = None
    at: Moment | None = None
    conversation: Name = "default"
    metadata: Metadata = {}

    def __hash__(self) -> int:
        return hash((self.text, self.id))


class LoggedMessage(Record):
    """A message as the log holds it. `seq` is its key inside one file, and is never reused."""

    seq: int
    id: str
    source_id: str | None
    conversation: str
    position: int
    role: Role
    speaker: str | None
    text: str
    at: datetime
    metadata: Metadata = {}

    def __hash__(self) -> int:
        return hash(self.id)


class Exchange(Record):
    """A message of the user's, and the last thing that the assistant said in answer."""

    said: str
    reply: str = ""
    # A digest of the images and files that came with it.
    attached: bytes = b""


class Experience(Record):
    """How a message felt, and how much attention it deserves."""

    emotion: str = "neutral"
    valence: float = Field(default=0.0, ge=-1, le=1)
    arousal: float = Field(default=0.0, ge=0, le=1)
    intensity: int = Field(default=1, ge=1, le=5)
    weight: float = Field(default=0.3, ge=0.05, le=1)
    surprise: float = Field(default=0.0, ge=0, le=1)
    producer: str = "default"


class Hit(Record):
    """A recalled message. `why` holds the parts of its score, and `passage` is what matched."""

    id: str
    source_id: str | None
    text: str
    speaker: str | None
    at: datetime
    score: float
    salience: float
    why: dict[str, float]
    role: Role
    conversation: str
    passage: str
    metadata: Metadata = {}
    # The name of the shared memory that it came from. None for the user's own.
    shared: str | None = None


class Watermark(NamedTuple):
    """How far the log and the index reached at some moment."""

    seq: int = 0
    entry: int = 0


class Query(Record):
    """What to recall. `also` holds other wordings of `text`, such as the driving question."""

    text: str
    at: datetime
    limit: int = 10
    as_of: datetime | None = None
    mode: Mode = "floodlight"
    also: tuple[str, ...] = ()
    # Names that a submind expects to matter; they start spreading activation with those in `text`.
    seeds: tuple[str, ...] = ()
    # Ids that the caller already has in view.
    exclude: frozenset[str] = frozenset()
    # False when memories are volunteered: dormant traces then stay out.
    asked: bool = True
    # Nothing said before `since`, or from `before` on, or in another conversation.
    since: datetime | None = None
    before: datetime | None = None
    conversation: str | None = None
    # Ranks what lies under the relevance floor too, for a question about how things hang together.
    wide: bool = False


def checked_moment(moment: date | str) -> datetime:
    """A day stands for its midnight."""
    try:
        if not isinstance(moment, datetime):
            moment = datetime.fromisoformat(str(moment))
        return _in_range(moment)
    except ValueError as error:
        raise InvalidInputError(f"Give a time such as 2026-03-01T09:30 ({error}).") from None
