"""How many of each actor there are, and how long one may be silent."""

from typing import Annotated

from pydantic import Field

from nca.memory_store.records import Record

Count = Annotated[int, Field(ge=1, le=256)]


class ClusterSettings(Record):
    shards: Count = 1
    reasoners: Count = 1
    # Of each of the six.
    submind_replicas: Count = 1
    # How long calls wait for an actor that is restarting, frozen or cut off. Work may take longer.
    patience_seconds: float = Field(default=15, ge=1, allow_inf_nan=False)
