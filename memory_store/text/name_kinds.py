"""What a name is the name of, which the words around it often do not say."""

import gzip
import json
from functools import cache
from pathlib import Path

import numpy as np

from nca.memory_store.search.encoder import Vectors, load_encoder, unit
from nca.memory_store.text.entities import name_key

PLACES = Path(__file__).parent / "data" / "places.json.gz"
# Many firms are better known for their product, so being nearly as like a firm is enough.
NEARLY = 0.07

_EXAMPLES = {
    "firm": "Siemens, Goldman Sachs, Tesco, Microsoft, Pfizer, Accenture, Boeing, Stripe, HSBC, "
    "Unilever, Toyota, OpenAI, KPMG, Intel, the NHS, Northwind Logistics, Shopify, NASA, "
    "Vodafone, Ikea",
    "product": "Outlook, Linux, Android, Notion, Slack, Python, Firefox, Instagram, Kubernetes, "
    "WhatsApp, MySQL, Dropbox, Excel, Discord, Photoshop, React, Reddit, Trello, Strava, Teams",
    "person": "James, Maria, Priya, Ahmed, Emma, Chen, Olivia, Dave, Sofia, Kwame, Lucy, Carlos, "
    "Anna, Ben, Yuki, Mr Patel, Katie Brown, Dr Evans, Mike, Fatima",
    "club": "Rotary Club, Weight Watchers, Planet Fitness, the Scouts, Book Club, the YMCA, "
    "Alcoholics Anonymous, the Labour Party, the Church Choir, CrossFit",
    "place": "Manchester, Lyon, Denver, Osaka, Nairobi, Adelaide, Brooklyn, Tuscany, Spain, Japan",
}


def scale_of(name: str) -> str | None:
    """`town`, `region` or `country`, and None for what is not a known place."""
    key = name_key(name).removeprefix("the ")
    return next((s for s in ("country", "region", "town") if f"\n{key}\n" in _places()[s]), None)


def is_firm(name: str) -> bool:
    likeness = _likeness(name)
    best = max(likeness, key=likeness.__getitem__)
    return best in ("firm", "product") and likeness["firm"] >= likeness[best] - NEARLY


def is_person(name: str) -> bool:
    likeness = _likeness(name)
    return likeness["person"] - NEARLY > likeness["firm"] and (
        likeness["person"] == max(likeness.values())
    )


@cache
def _places() -> dict[str, str]:
    """Each list as one string, which takes a tenth of a set's memory."""
    lists = json.loads(gzip.decompress(PLACES.read_bytes()))
    return {scale: "\n".join(["", *names, ""]) for scale, names in lists.items()}


def _likeness(name: str) -> dict[str, float]:
    cosines = _centres() @ load_encoder("english").encode([name])[0]
    return dict(zip(_EXAMPLES, cosines.tolist(), strict=True))


@cache
def _centres() -> Vectors:
    encode = load_encoder("english").encode
    return unit(np.array([encode(names.split(", ")).mean(axis=0) for names in _EXAMPLES.values()]))
