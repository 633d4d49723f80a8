"""The clauses that a speaker asserts: not asked, supposed, quoted or put in another's mouth."""

import re
from collections.abc import Iterator

from nca.memory_store.language.kinds import COLOURS, ROLES, any_of
from nca.memory_store.language.partings import told_by_one
from nca.memory_store.language.predicates import VERB
from nca.memory_store.language.prose import prose

_CONTRACTIONS = [
    (re.compile(pattern), full)
    for pattern, full in (
        (r"'m\b", " am"),
        (r"n't\b(?<!can't)(?<!won't)", " not"),
        (r"'ve\b", " have"),
        (r"'re\b", " are"),
        (r"'s(?= (?:been|got|moved|just (?:got|moved|started))\b)", " has"),
        (r"'s(?:(?<=\b[Hh]e's)|(?<=\b[Ss]he's)|(?<=\b[Ii]t's)|(?<=name's))", " is"),
        (rf"'s(?= {any_of(COLOURS)}(?: now|\W*$))", " is"),
        (r"'s(?= (?:an?|my|our|not|now|called|named|allergic)\b)", " is"),
    )
]
# News is often told with no subject: "Just moved to Berlin!"
_NO_SUBJECT = re.compile(
    r"(?:(?:just|recently|finally) )?(?:moved|relocated|switched|adopted|bought|sold|started) ",
    re.IGNORECASE,
)
_HASTY = {"i": "I", "im": "I am", "Im": "I am", "ive": "I have", "Ive": "I have", "dont": "do not"}
_HASTY_WORD = re.compile(rf"\b(?:{'|'.join(_HASTY)})\b(?!\.)")
_ROLE = rf"(?:[Mm]y|[Oo]ur) (?:[a-z-]+ )?{any_of(ROLES)}"
_NAME = r"[A-Z][\w-]+(?: [A-Z][\w-]+)?"
_ROLE_THEN_NAME = re.compile(rf"\b({_ROLE}), ((?!I\b){_NAME})(?:,|(?=[.!]|$))")
_NAME_THEN_ROLE = re.compile(rf"^({_NAME})(?:, | \()({_ROLE})[,)]")

# What follows one of these, to the end of the message, is a fiction or somebody else's text.
_FICTION = re.compile(
    r"\b(?:pretend|role-?play|hypothetical(?:ly)?|in character|act as)\b"
    r"|^(?:please |now |let's )?(?:imagine|suppose|assume)\b|^let's say\b"
    r"|\b(?:translate|rewrite|rephrase|proofread|paraphrase|summari[sz]e|correct|edit|wrote|writes"
    r"|says|said|reads|example|email(?:ed)?|letter|story|lyrics|text(?:ed)?|sentence|following"
    r"|messaged?|forwarded|sent (?:me|us)|this from|(?:reply|respond) to"
    r"|grammar|spelling|typos)\b[^:]{0,60}:",
    re.IGNORECASE,
)
# On a line of its own after the first, it opens a pasted letter.
_SALUTATION = re.compile(r"(?:Hi|Hello|Hey|Dear)(?: [\w.'-]+){1,3},")
_JOKE = re.compile(r"\b(?:just kidding|only joking|just joking|jk|yeah,? right)\b", re.IGNORECASE)
# From one of these to the end of the sentence, nothing is asserted.
_DOUBT = re.compile(
    r"\b(?:if|unless|whether|suppos\w+|imagine|assuming|wish|hope|hoping|maybe|perhaps|probably"
    r"|someday|one day|dream(?:t|ed)|(?:my|a|the) dream|said|says|claims?|claimed|thinks|thought"
    r"|believes|told|lied|rumou?r|apparently|not true|in (?:the|my|this) (?:story|novel|game))\b",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"(?:(?:so|and|but) )?(?:(?:what|where|when|why|how|who|which|any)\b"
    r"|(?:do|does|did|is|are|am|can|could|should|would|will|have) (?:you|I|we|there|it|that)\b)",
    re.IGNORECASE,
)
_QUOTATION = re.compile(r"\"[^\"]*(?:\"|$)|(?<!\w)'[^']{12,}'(?!\w)")
_SUBJECT = r"(?:I|[Ww]e|[Mm]y|[Oo]ur|s?he|it|his|her|now)\b"
# A predicate that borrows the subject before it keeps its "and", to be told from "apps, like Anki".
_BUT = re.compile(rf",? (?:and|but) (?=(?:now |also |no longer )?{VERB})")
_BREAK = re.compile(
    r"[,;:] | [-–—]+ |[–—()]|\.\.\. ?"
    rf"| (?:and|but|so|because|since|although|though|now that) (?={_SUBJECT}|[A-Z]\w+ {VERB})"
)
_NICKNAME = re.compile(r"(?:, | \()(?:or )?((?:aka|(?:also )?known as) [\w ]{1,40})[,)]")
_WITH_ME = re.compile(r"\b(?:[Mm]y (?:[a-z-]+ )?[a-z]+|[A-Z][a-z]+) and I\b")
_PREAMBLE = re.compile(
    rf"^(?:(?:and(?! (?:now |also |no longer )?{VERB})|but|so|plus"
    r"|well|oh|also|actually|anyway|yes|yeah|btw|fyi|by the way|honestly"
    r"|(?:it )?turn(?:s|ed) out(?: that)?"
    r"|currently|recently|today|yesterday|these days|nowadays|last (?:week|month|night|weekend)"
    r"|(?:since|because|although)(?= I| my)"
    r"|(?:please )?(?:remember|note|keep in mind|just so you know)(?: that)?) )+",
    re.IGNORECASE,
)


def asserted_clauses(text: str) -> Iterator[str]:
    """With contractions written out, and without closing punctuation."""
    if not (said := prose(text)):
        return
    quoted = False
    for place, (sentence, following) in enumerate(zip(said, (*said[1:], ""), strict=True)):
        if _FICTION.search(sentence) or (place and _SALUTATION.fullmatch(sentence)):
            return
        # A quotation may run over several sentences.
        whole = f'"{sentence}' if quoted else sentence
        quoted = whole.count('"') % 2 == 1
        if not (sentence.startswith(">") or _JOKE.search(sentence) or _JOKE.match(following)):
            yield from _clauses(_QUOTATION.sub('""', whole))


def _clauses(sentence: str) -> list[str]:
    if _QUESTION.match(sentence):
        return []
    if _NO_SUBJECT.match(sentence):
        sentence = f"I {sentence[0].lower()}{sentence[1:]}"
    sentence = _HASTY_WORD.sub(lambda word: _HASTY[word[0]], sentence)
    for pattern, full in _CONTRACTIONS if "'" in sentence else ():
        sentence = pattern.sub(full, sentence)
    if "," in sentence or "(" in sentence:
        sentence = _NAME_THEN_ROLE.sub(r"\2 \1", _ROLE_THEN_NAME.sub(r"\1 \2", sentence))
    if opening := _WITH_ME.match(sentence := told_by_one(sentence)):
        sentence = f"{opening[0].removesuffix(' and I')}; we{sentence[opening.end() :]}"
    asserted: list[str] = []
    for piece in _BREAK.split(_BUT.sub("; and ", _NICKNAME.sub(r" \1,", sentence))):
        clause = _PREAMBLE.sub("", piece.strip(" -*•").rstrip(".!? "))
        if _QUESTION.match(clause) or _DOUBT.search(clause):
            return asserted
        asserted.append(clause)
    # With no question word to say which part is asked, all of it is.
    return [] if "?" in sentence[-3:] else asserted
