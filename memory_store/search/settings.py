"""The numbers that shape search."""

from pydantic import Field

from nca.memory_store.records import Record


class SearchSettings(Record):
    # How many passages of one message get a vector. All of them are found by their words.
    user_passages: int = Field(default=32, ge=1)
    assistant_passages: int = Field(default=1, ge=1)
