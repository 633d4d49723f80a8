"""The records of an export, one to a line."""

from datetime import date
from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field, JsonValue

from nca.memory_store.knowledge.context.records import Why
from nca.memory_store.knowledge.facts.records import FactKind, Section
from nca.memory_store.knowledge.insights import InsightKind
from nca.memory_store.knowledge.stretches import Stretch
from nca.memory_store.records import Experience, Message, Moment, Name, Record, Text, Words
from nca.memory_store.storage.tombstones import DIGEST_BYTES, KEY_BYTES, MAX_KEYS
from nca.memory_store.transfer.parsing.dates import read_date
from nca.memory_store.workspace.outcomes import Facet

# Well inside SQLite's integers.
Count = Annotated[int, Field(ge=0, le=2**53)]
Date = Annotated[Moment, BeforeValidator(read_date)]
OptionalDate = Annotated[Moment | None, BeforeValidator(read_date)]
Share = Annotated[float, Field(ge=0, le=1)]
Piece = (
    Annotated[int, Field(strict=True, gt=-(2**53), lt=2**63)]
    | Annotated[str, Field(pattern=r"^\s*$")]
)


class Line(Record):
    model_config = ConfigDict(
        coerce_numbers_to_str=True, ser_json_bytes="base64", val_json_bytes="base64"
    )

    type: str


class Retrieval(Record):
    day: date
    at: Date


class MessageLine(Line, Message):
    """`id` is the caller's own, as in `POST /v1/memories`; `memory_id` is ours."""

    at: OptionalDate = None
    memory_id: Name | None = None
    position: Count = 0
    recorded_at: OptionalDate = None
    edited_at: OptionalDate = None
    pinned: bool = False
    superseded: bool = False
    experience: Experience | None = None
    retrievals: tuple[Retrieval, ...] = ()


class TurnLine(Line):
    """`message`, `reply` and `sources` are memory ids, and `parent` is a turn's id."""

    id: Name
    conversation: Name
    number: Count
    state: Literal["open", "done", "failed", "superseded"]
    parent: Name | None = None
    message: Name | None = None
    reply: Name | None = None
    sources: tuple[Name, ...] = ()
    inspection: dict[str, JsonValue] | None = None
    deliberation: dict[str, JsonValue] | None = None


class PromptTextLine(Line):
    """A line of some prompts, which name it by `digest`. `basis` is as for a derived record."""

    digest: int
    text: Words
    why: Why
    sources: tuple[Name, ...] = ()
    basis: Name
    fact: Name | None = None
    untraced: bool = False


class PromptLine(Line):
    """Each message is a role and its pieces: a digest, white space, or minus a length left out."""

    turn: Name
    conversation: Name
    layout: tuple[tuple[Literal["system", "user", "assistant", "tool"], tuple[Piece, ...]], ...]


class DerivedLine(Line):
    """`sources` are memory ids, and `basis` is a hash of their text when this was made of it."""

    sources: tuple[Name, ...] = Field(min_length=1)
    basis: Name


class FactLine(DerivedLine):
    """One saying of a fact that the rules would not find again. It quotes its first source."""

    text: Words
    subject: Words
    relation: Words
    value: Words
    change: Literal["holds", "adds", "replaces", "ended", "removed", "overruled"]
    confidence: Share
    producer: Name
    # Format 6 had none of these.
    matter: Name | None = None
    version: Name | None = None
    kind: FactKind = "fact"
    section: Section = "Knowledge"
    quote: Words = ""
    revision: Count = 0
    said_at: OptionalDate = None
    valid_from: OptionalDate = None
    valid_to: OptionalDate = None
    happens_at: OptionalDate = None


class StretchLine(DerivedLine):
    stretch: Stretch


class NamesLine(Line):
    """The user's merge or split. For each name, the memory ids behind it and a hash of each."""

    name: Name
    other: Name
    is_same: bool
    sources: dict[Name, Name]
    other_sources: dict[Name, Name]


class InsightLine(DerivedLine):
    id: Name
    kind: InsightKind
    title: Words
    text: Text
    start: Date
    end: Date
    weight: Share
    producer: Name


class NoteLine(DerivedLine):
    """What a MEMORY.md said of the line that is this record's one source."""

    section: Section
    confidence: Share
    accessed: Count
    source: Name
    imported_at: Date
    until: OptionalDate = None
    replaces: Name | None = None
    agent: Name | None = None
    owner: Name | None = None


class EntriesLine(Line):
    """Comes before the lines of a MEMORY.md: the id that an export gave it, and theirs."""

    file: Name | None = None
    lines: tuple[Name, ...]
    is_whole: bool = False


class EntryLine(Line):
    """A line of a MEMORY.md. `follows` is the struck text that held just before it."""

    text: Text
    section: Section
    struck: bool = False
    is_history: bool = False
    follows: Text | None = None
    id: Name | None = None
    updated: OptionalDate = None
    until: OptionalDate = None
    confidence: Share | None = None
    accessed: Count = 0
    source: Name | None = None
    agent: Name | None = None
    owner: Name | None = None


class WorkspaceLine(Line):
    kind: Literal["pad", "step", "attempt", "task", "checkpoint", "spending"]
    item: dict[str, JsonValue]


class OutcomeLine(Line):
    about: Name
    facet: Facet
    domain: Name
    choice: Name
    reward: Share
    at: Date


class TombstoneKeysLine(Line):
    keys: tuple[Annotated[bytes, Field(min_length=KEY_BYTES, max_length=KEY_BYTES)], ...] = Field(
        min_length=1, max_length=MAX_KEYS
    )


class TombstoneLine(Line):
    digest: bytes = Field(min_length=DIGEST_BYTES, max_length=DIGEST_BYTES)
