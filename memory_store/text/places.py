"""Which names are those of places."""

import gzip
import json
from functools import cache
from pathlib import Path

from nca.memory_store.text.entities import name_key

PLACES = Path(__file__).parent / "data" / "places.json.gz"


def scale_of(name: str) -> str | None:
    """`town`, `region` or `country`, and None for what is not a known place."""
    key = name_key(name).removeprefix("the ")
    return next((s for s in ("country", "region", "town") if f"\n{key}\n" in _places()[s]), None)


@cache
def _places() -> dict[str, str]:
    """Each list as one string, which takes a tenth of a set's memory."""
    lists = json.loads(gzip.decompress(PLACES.read_bytes()))
    return {scale: "\n".join(["", *names, ""]) for scale, names in lists.items()}
