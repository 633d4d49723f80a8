"""The shapes of short noun phrases, as pieces for patterns. There is no parser behind them."""

import re

from nca.memory_store.language.kinds import COLOURS, any_of, word_set

# These cannot be part of a short noun phrase, so they end one.
_OUTSIDE = any_of(
    word_set(
        """I me you we us he she it they them him this that these those there here what which who
        how when where why while because since for with without at in on of to from by as about into
        over after before during until through near around like than so but or if and too also now
        today yesterday tonight last next recently lately currently again anymore instead every each
        all both very really just still already a an the my our your his her their its is are was
        were am be been has have had do does did will would can could not no some any more much many
        such other another same one ones something anything everything nothing myself together daily
        regularly often sometimes though yet back up out off down away ago called named earlier
        later once twice most mostly mainly fluently professionally full-time part-time remotely
        right completely entirely altogether due rather"""
    )
)
_WORD = rf"(?!{_OUTSIDE}(?!-))\w[\w+#/.-]*(?<![.-])"
_PROPER = r"(?!I\b)(?:[A-ZÀ-ÖØ-ÞĀ-ſ]|[a-z]+[A-Z])[\w&+#-]*(?:[.'](?!s\b)\w+)*"

END = rf"(?= {_OUTSIDE}| ?[^\w '\"-]|$)"
NAME = rf"(?:(?:Dr|Mr|Mrs|Ms|St)\.? )?{_PROPER}(?: (?:(?:of|de|da|van|von|&) )?{_PROPER}){{0,4}}"
NOUNS = rf"{_WORD}(?: {_WORD}){{0,3}}"
FEW_NOUNS = f"{NOUNS}?"
# For the middle of a pattern, where the words on either side already bound it.
SOME_WORDS = r"[\w-]+(?: [\w-]+){0,3}?"
# Part of the name in "St. Mary's Hospital", but not in "Tom's house".
_POSSESSIVE = rf"(?:'s(?: {NAME}|{END}))?"
_SHADE = r"(?:(?:light|dark|bright|pale|deep|matte|navy) )?"
# Without it, "listening" or "a box" would say too little.
_COMPLEMENT = rf"(?:(?:(?<=ing) (?:to|about|in|at)| of| with) (?:an? |the )?{NOUNS})"
_CUT_SHORT = r"(?! (?:of|that|which|who)\b)(?!(?<=ing) (?:to|about|in|into|with|on|my|the|an?)\b)"


def shape(value: str, before: str = "", after: str = END) -> re.Pattern[str]:
    """A pattern whose first group is the value."""
    return re.compile(f"{before}({value}){after}")


A_NAME = shape(
    rf"(?:the )?{NAME}{_POSSESSIVE}(?![\w']| (?:area|team|project)\b)|{_WORD}{END}", after=""
)
AN_ADDRESS = shape(rf"\d+\w? {NAME}", after="")
A_WORKPLACE = shape(rf"(?:an?|the) (?![A-Z]){NOUNS}")
A_THING = shape(rf"(?:an? )?{NOUNS}")
ONE_THING = shape(rf"an? {NOUNS}")
THINGS = shape(rf"(?:an? )?{NOUNS}(?: and (?:an? )?{NOUNS})?")
A_TASTE = shape(
    rf"(?:an? )?{NOUNS}(?:{_COMPLEMENT}| and (?:an? )?{NOUNS})?", after=END + _CUT_SHORT
)
A_BELONGING = shape(NOUNS, before=r"(?:my |our |his |her |the |an? )?(?:old )?")
A_COLOUR = shape(_SHADE + any_of(COLOURS))
NOTHING = shape("")
