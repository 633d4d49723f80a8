"""What an operator may say about reading."""

from typing import Literal

from pydantic import Field

from nca.memory_store.records import Record


class ReadingSettings(Record):
    # In plain words, for the model: "dietary needs and appointments", "health and politics".
    attend: str = Field(default="", max_length=2000)
    never: str = Field(default="", max_length=2000)
    # By default the embedded model only selects sentences, and any other writes facts.
    mode: Literal["auto", "write", "select"] = "auto"
    # For each user, in the background. Messages over a day old may take half of them.
    daily_calls: int = Field(default=60, ge=0)
