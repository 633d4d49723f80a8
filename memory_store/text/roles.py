"""Telling brother from sister, or favourite film from favourite book, as an encoder cannot."""

import re

from nca.memory_store.text.word_classes import PETS, ROLES, SAME_ROLE, singular, word_set

# Any word of a group may stand for any other.
_SAME = (
    word_set("dog puppy pup retriever labrador beagle poodle terrier spaniel"),
    word_set("cat kitten kitty"),
    word_set("rabbit bunny"),
    word_set("horse pony"),
    word_set("turtle tortoise"),
    word_set("bird parrot"),
    word_set("boss manager supervisor"),
    word_set("doctor gp"),
    word_set("friend buddy pal"),
    word_set("colleague coworker co-worker teammate"),
    word_set("roommate flatmate housemate"),
    word_set("book novel read"),
    word_set("film movie"),
    word_set("food dish meal cuisine"),
    word_set("band group artist singer musician music"),
    word_set("song tune track"),
    word_set("show series programme program tv"),
    word_set("drink beverage"),
    word_set("place spot city destination"),
    word_set("hobby pastime activity"),
    word_set("author writer novelist"),
)
# A wide word may stand for any of its narrow ones, but they may not for each other.
_COUPLE = word_set("wife husband spouse partner girlfriend boyfriend fiance fiancee fiancé fiancée")
_OFFSPRING = word_set("son daughter kid child children baby twin stepson stepdaughter")
_WIDE = {
    "pet": PETS,
    "parent": word_set("mother father"),
    "sibling": word_set("sister brother twin"),
    "grandparent": word_set("grandmother grandfather"),
    **dict.fromkeys(("partner", "spouse"), _COUPLE),
    **dict.fromkeys(("kid", "child", "children", "baby"), _OFFSPRING),
}
_FAVOURITE = re.compile(r"\bfavou?rite (?:(?:kind|type|sort) of )?(?!is\b|thing\b|one\b)(\w+)")
_LIKING = re.compile(
    r"\b(?:fav|lov|lik|ador|prefer|enjoy|obsess|best|fan\b|go-to|enough of|beats)", re.IGNORECASE
)
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")


def roles_in(text: str) -> set[str]:
    words = {form for word in _WORD.findall(text.lower()) for form in (word, singular(word))}
    return {SAME_ROLE.get(word, word) for word in words if word in ROLES or word in _WIDE}


def favourites_in(text: str) -> set[str]:
    return {SAME_ROLE.get(word, singular(word)) for word in _FAVOURITE.findall(text.lower())}


def is_about_another(question: str, text: str) -> bool:
    """Whether the question is about one relative, pet or favourite, and the text about others."""
    if favourites_in(question) and not _LIKING.search(text):
        return True
    return any(
        asked and told and not any(_may_be(a, b) for a in asked for b in told)
        for asked, told in ((named(question), named(text)) for named in (roles_in, favourites_in))
    )


def _may_be(one: str, other: str) -> bool:
    covers = other in _WIDE.get(one, ()) or one in _WIDE.get(other, ())
    return one == other or covers or any({one, other} <= group for group in _SAME)
