"""The words that say what a text is about, and the ones that change the subject."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from nca.memory_store.text.entities import entity_names, is_ordinary
from nca.memory_store.text.prose import prose
from nca.memory_store.text.words import content_words

LABEL_WORDS = 3

_PLEASANTRIES = frozenset(
    content_words(
        """thanks thank thx ty cheers great good nice cool fine sure right alright perfect awesome
        excellent lovely brilliant wonderful amazing sounds makes sense see understood noted gotcha
        hi hello hey morning afternoon evening night bye goodbye later talk soon welcome problem
        worries lol haha hmm hm ah wow yep yup nope k kk np lot helpful helps appreciate glad
        interesting true exactly indeed fair enough well go ahead continue"""
    )
)
# Said in any conversation, whatever it is about.
_GENERIC = _PLEASANTRIES | frozenset(
    content_words(
        """like want need know think make take give tell say look try use come keep let feel find
        start love hope going thing stuff time way day week year today new first last next one two
        people bit always never still even actually maybe recommend suggest suggestion tip idea
        advice question best better sorry back around work plan definitely"""
    )
)
_WORD = re.compile(r"[^\W\d_]{3,30}")
_NEW_SUBJECT = re.compile(
    r"(?:(?:ok|okay|right|so|alright|thanks|great)\W+)*(?:anyway|by the way|btw|on another note"
    r"|on a (?:different|separate|side) note|unrelated|changing (?:the )?(?:subject|topic)s?"
    r"|switching (?:gears|topics)|(?:new|different|another) (?:topic|subject|question)|moving on"
    r"|next,|(?:now )?let's (?:now )?(?:talk|move|switch|turn|work)|now (?:let's|for|on to|help))",
    re.IGNORECASE,
)
_ASKS_ORDER = re.compile(
    r"\bwhat\b[^.?!]{0,40}?\b(?:do|doing|did|talk\w*|discuss\w*|work\w*|happen\w*|say\w*|cover\w*"
    r"|ask\w*|up to|came|topic|subject)\b[^.?!]{0,20}?\b(?P<side>before|after|prior to)\b"
    r"(?P<subject>[^.?!]{0,200})",
    re.IGNORECASE,
)
_OF_TALKING = re.compile(
    r"\b(?:talk|discuss|mention|ask|switch|start|chat|spok|told|brought|mov|conversation|topic)\w*",
    re.IGNORECASE,
)


class OrderQuestion(NamedTuple):
    """`subject` is empty for "what were we doing before this?"."""

    side: Literal["before", "after"]
    subject: str


def meaningful_words(text: str) -> list[str]:
    """Stems, less those of greetings, thanks and agreement."""
    return [word for word in content_words(" ".join(prose(text))) if word not in _PLEASANTRIES]


def subject_words(text: str) -> list[str]:
    """Stems that tell one subject from another, each once."""
    return [word for word in dict.fromkeys(meaningful_words(text)) if word not in _GENERIC]


def announces_new_subject(text: str) -> bool:
    return bool(_NEW_SUBJECT.match(text[:200]))


def order_asked_about(text: str) -> OrderQuestion | None:
    if not (match := _ASKS_ORDER.search(" ".join(prose(text)))):
        return None
    subject = _OF_TALKING.sub("", match["subject"])
    side: Literal["before", "after"] = "after" if match["side"].lower() == "after" else "before"
    return OrderQuestion(side, subject if subject_words(subject) else "")


def label(texts: Iterable[str]) -> str:
    """The few words that most of the texts share, with names and rare words ahead."""
    scores: dict[str, float] = defaultdict(float)
    spelling: dict[str, str] = {}
    for text in texts:
        names = {word for name in entity_names(text) for word in name.split()}
        for word in dict.fromkeys(_WORD.findall(" ".join(prose(text)))):
            for stem in set(content_words(word)[:1]) - _GENERIC:
                spelling.setdefault(stem, word if word in names else word.lower())
                scores[stem] += 1 + (word in names) / 4 + (not is_ordinary(word)) / 4
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:LABEL_WORDS]
    return ", ".join(spelling[stem] for stem in best) or "small talk"
