"""Telling "my brother" from "my sister", which an encoder places almost together."""

import re

from nca.memory_store.language.kinds import PETS, ROLES, SAME_ROLE, singular, word_set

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
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")


def roles_in(text: str) -> set[str]:
    words = {form for word in _WORD.findall(text.lower()) for form in (word, singular(word))}
    return {SAME_ROLE.get(word, word) for word in words if word in ROLES or word in _WIDE}


def is_about_another(question: str, text: str) -> bool:
    """Whether the question is about one relative, pet or colleague, and the text about others."""
    asked, told = roles_in(question), roles_in(text)
    return bool(asked and told) and not any(_may_be(a, b) for a in asked for b in told)


def _may_be(one: str, other: str) -> bool:
    covers = other in _WIDE.get(one, ()) or one in _WIDE.get(other, ())
    return one == other or covers or any({one, other} <= group for group in _SAME)
