"""One form for an English word's inflections.

Snowball strips the endings. It knows neither irregular forms nor British spellings, so those are
evened out first. Memory files keep hashes of stems: changing one needs a migration that reindexes.
"""

import re
import threading
from functools import lru_cache

from Stemmer import Stemmer

_IRREGULAR = {
    form: forms[0]
    for forms in (
        group.split("/")
        for group in """become/became begin/began/begun break/broke/broken bring/brought
        build/built buy/bought catch/caught child/children choose/chose/chosen come/came
        die/died/dying dig/dug draw/drew/drawn drink/drank/drunk drive/drove/driven eat/ate/eaten
        fall/fell/fallen feed/fed feel/felt fight/fought find/found fly/flew/flown foot/feet
        forget/forgot/forgotten give/gave/given go/went/gone/goes/going grow/grew/grown hang/hung
        hear/heard hide/hid/hidden hold/held keep/kept knife/knives know/knew/known lead/led
        learn/learnt leave/left lend/lent lose/lost make/made man/men mean/meant meet/met
        mouse/mice pay/paid ride/rode/ridden run/ran say/said see/saw/seen sell/sold send/sent
        shelf/shelves shoot/shot sing/sang/sung sit/sat sleep/slept speak/spoke/spoken
        spend/spent stand/stood steal/stole/stolen swim/swam/swum take/took/taken teach/taught
        tell/told think/thought throw/threw/thrown tooth/teeth understand/understood use/used/using
        wake/woke wear/wore/worn wife/wives win/won woman/women write/wrote/written""".split()  # noqa: SIM905
    )
    for form in forms[1:]
}
# Without its ending, each would be a word that means something else.
_WHOLE = frozenset({"hardly", "lately", "likely", "lively", "lovely", "morning", "wedding"})
_BRITISH = re.compile(
    r"(?<=\w{3})(?:ou(?=r(?:ite|ed|ing|ful|able)?s?$)|is(?=(?:e[ds]?|ing|ations?)$))"
)

# It has state, so threads take turns. Its own cache is off.
_snowball = Stemmer("english", 0)
_in_use = threading.Lock()


@lru_cache(maxsize=16384)
def stem(word: str) -> str:
    """`word` is in lower case. The result need not be a word."""
    if not (word.isascii() and word.isalpha()):
        return word
    if (singular := word.removesuffix("s")) in _WHOLE:
        return singular
    regular = _BRITISH.sub(lambda m: "o" if m[0] == "ou" else "iz", _IRREGULAR.get(word, word))
    with _in_use:
        return str(_snowball.stemWord(regular))
