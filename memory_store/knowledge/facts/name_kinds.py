"""Whether a name is a firm's or a person's, which the words around it often do not say."""

from functools import cache

import numpy as np

from nca.memory_store.search.encoder import Vectors, load_encoder, unit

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


def is_firm(name: str) -> bool:
    likeness = _likeness(name)
    best = max(likeness, key=likeness.__getitem__)
    return best in ("firm", "product") and likeness["firm"] >= likeness[best] - NEARLY


def is_person(name: str) -> bool:
    likeness = _likeness(name)
    return likeness["person"] - NEARLY > likeness["firm"] and (
        likeness["person"] == max(likeness.values())
    )


def _likeness(name: str) -> dict[str, float]:
    cosines = _centres() @ load_encoder("english").encode([name])[0]
    return dict(zip(_EXAMPLES, cosines.tolist(), strict=True))


@cache
def _centres() -> Vectors:
    encode = load_encoder("english").encode
    return unit(np.array([encode(names.split(", ")).mean(axis=0) for names in _EXAMPLES.values()]))
