"""Whether what a model wrote is borne out by what the user said. In doubt, it is not."""

import re
from collections.abc import Sequence

from nca.memory_store.language.statements import USER, Statement, statements
from nca.memory_store.language.topics import subject_words
from nca.memory_store.language.words import content_words

FEWEST_WORDS = 4

_SELF = re.compile(r"\b(?:I|[Ww]e)\b")
_VOICE = re.compile(r"\b(?:I|[Mm]y|me|[Ww]e|[Oo]ur|[Yy]our?)\b")
_ABOUT_USER = re.compile(r"The user(?:['’]s (?P<thing>[\w-]+))? (?P<rest>\w.*?)\.?")
_DENIAL = re.compile(r"\b(?:not|no|never|cannot|without|used to|stopped|quit)\b|n't\b")
# Without one of these, a wish or a plan would pass for a deed.
_UNDONE = re.compile(
    r"\b(?:want|plan|think|consider|try|tried|trying|going to|about to|will|would|might|may|could"
    r"|should|need|mean|meant|look|intend|decid|almost|nearly)(?:s|e|ed|ing|ning|ned)?\b|'ll\b"
)
# These point outside the sentence, to another sentence or to the day on which it was said.
_UNANCHORED = re.compile(
    r"\b(?:it|this|that|these|those|them|there|one|ones|some)\W*$|\bth[ie]se?\b"
)
_RELATIVE_TIME = re.compile(
    r",? (?:(?:just|about|around|earlier) )?(?:yesterday|today|tonight|tomorrow|recently|lately"
    r"|(?:last|this|next) (?:\w+day|night|morning|evening|week|weekend|month|year|spring|summer"
    r"|autumn|fall|winter)|(?:a few|a couple of|\w+) (?:day|week|month|year)s? ago)\b(?!')"
)
_SPECIFIC = re.compile(r"(?<=[\w,] )[A-Z][\w-]+|\w*\d\w*")
_PREDICATE = re.compile(r"((?:(?:is|are|was|has|have|been|does|not) )*[\w'-]+) (.+)")


def in_first_person(sentence: str) -> str:
    """As the rules read it. They do not mind "I lives"."""
    return re.sub(r"^(?:[Tt]he u|U)ser\b('s)?", lambda m: "My" if m[1] else "I", sentence)


def supported_fact(sentence: str, clauses: Sequence[str], speaker: str | None) -> list[Statement]:
    """A sentence about "The user" counts only if one clause says it, in the same words."""
    sentence = _RELATIVE_TIME.sub("", " ".join(sentence.replace("’", "'").split()))
    parsed = _ABOUT_USER.fullmatch(sentence)
    if not parsed or len(sentence.split()) < FEWEST_WORDS:
        return []
    rest, thing = parsed["rest"], parsed["thing"]
    if _VOICE.search(rest) or _UNANCHORED.search(rest) or not subject_words(rest):
        return []
    if not any(_says(_RELATIVE_TIME.sub("", clause), thing, rest) for clause in clauses):
        return []
    # Where the rules know the relation, a later statement can supersede it.
    if known := statements(in_first_person(sentence), speaker):
        return known
    if not (predicate := _PREDICATE.fullmatch(rest)):
        return []
    subject = (speaker or USER) + (f"'s {thing}" if thing else "")
    wording = sentence.replace("The user", speaker or "The user", 1).rstrip(".") + "."
    return [Statement(subject=subject, relation=predicate[1], value=predicate[2], wording=wording)]


def _says(clause: str, thing: str | None, rest: str) -> bool:
    start = re.search(rf"\b(?:[Mm]y|[Oo]ur) {re.escape(thing)}\b", clause) if thing else None
    if not (start := start if thing else _SELF.search(clause)):
        return False
    told = clause[start.end() :]
    said, claimed = content_words(told), content_words(rest)
    return (
        # From the first word on, with none left out: skipping one can change who did what.
        said[: len(claimed)] == claimed
        and bool(_DENIAL.search(clause)) == bool(_DENIAL.search(rest))
        and bool(_UNDONE.search(clause)) == bool(_UNDONE.search(rest))
    )


def keeps_to(sentence: str, evidence: Sequence[str], share: float) -> bool:
    """Third person, no new name or number, and this share of its words from the evidence."""
    if not sentence.startswith("The user") or _VOICE.search(sentence):
        return False
    known = {word for text in evidence for word in content_words(text)}
    words = set(subject_words(sentence.removeprefix("The user")))
    return (
        len(words) > 1
        and known.issuperset(content_words(" ".join(_SPECIFIC.findall(sentence))))
        and len(words & known) >= share * len(words)
        and (not _DENIAL.search(sentence) or any(map(_DENIAL.search, evidence)))
    )
