"""What perception hands to the loop."""

from typing import NamedTuple

from nca.memory_store.agent.records import TextVectors
from nca.subminds.contract import Percept


class Perceived(NamedTuple):
    percept: Percept
    # What it encoded on the way, which memory then need not encode again.
    encoded: TextVectors | None = None
