"""The clauses that a speaker asserts: not asked, supposed, quoted or put in another's mouth."""

import re
from collections.abc import Iterator

from nca.memory_store.text.prose import prose

_CONTRACTION = re.compile(r"'m\b|'ve\b|'re\b|(?<=do)n't\b|(?<=does)n't\b|\bi\b(?!\.)|\b[Ii]m\b")
_IN_FULL = {"'m": " am", "'ve": " have", "'re": " are", "n't": " not", "i": "I", "im": "I am"}

# What follows one of these, to the end of the message, is a fiction or somebody else's text.
_FICTION = re.compile(
    r"\b(?:pretend|role-?play|hypothetical(?:ly)?|in character|act as)\b"
    r"|^(?:please |now |let's )?(?:imagine|suppose|assume)\b|^let's say\b"
    r"|:$|:.*\b(?:I|my|we)\b",
    re.IGNORECASE,
)
# On a line of its own, it opens a letter.
_SALUTATION = re.compile(r"(?:Hi|Hello|Hey|Dear)(?: [\w.'-]+){1,3},")
_JOKE = re.compile(r"\b(?:just kidding|only joking|just joking|jk|yeah,? right)\b", re.IGNORECASE)
# From one of these to the end of the sentence, nothing is asserted.
_DOUBT = re.compile(
    r"\b(?:if|unless|whether|suppos\w+|imagine|assuming|wish|hope|hoping|maybe|perhaps|probably"
    r"|someday|one day|dream\w*|said|says|claims?|claimed|thinks|thought|believes|told|lied"
    r"|rumou?r|apparently|not true|in (?:the|my|this) (?:story|novel|game))\b",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"(?:(?:so|and|but) )?(?:(?:what|where|when|why|how|who|which|any)\b"
    r"|(?:do|does|did|is|are|am|can|could|should|would|will|have) (?:you|I|we|there|it|that)\b)",
    re.IGNORECASE,
)
_QUOTATION = re.compile(r"\"[^\"]*(?:\"|$)|(?<!\w)'[^']{12,}'(?!\w)")
# A verb that borrows the subject before it keeps its "and".
_BREAK = re.compile(
    r"[,;:] | [-–—]+ |[–—()]|\.\.\. ?"
    r"| (?:and|but|so|because|since|although|though) (?=(?:I|[Ww]e|[Mm]y|[Oo]ur)\b)"
    r"| (?=and (?:now |also )?(?:works?|lives?|joined|quit|am|is)\b)"
)
_PREAMBLE = re.compile(
    r"^(?:(?:and(?= I| my)|but|so|plus|well|oh|also|actually|anyway|yes|yeah|btw|fyi|by the way"
    r"|(?:it )?turn(?:s|ed) out(?: that)?|(?:since|because)(?= I| my)"
    r"|(?:please )?(?:remember|note|keep in mind)(?: that)?) )+",
    re.IGNORECASE,
)


def assertions(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each sentence that asserts something, and its clauses with contractions written out."""
    said, quoted = prose(text), False
    for sentence, following in zip(said, (*said[1:], ""), strict=False):
        if _FICTION.search(sentence) or _SALUTATION.fullmatch(sentence):
            return
        # A quotation may run over several sentences.
        whole = f'"{sentence}' if quoted else sentence
        quoted = whole.count('"') % 2 == 1
        is_meant = not (
            sentence.startswith(">") or _JOKE.search(sentence) or _JOKE.match(following)
        )
        if is_meant and (clauses := _clauses(_QUOTATION.sub('""', whole))):
            yield sentence, clauses


def asserted_clauses(text: str) -> list[str]:
    return [clause for _, clauses in assertions(text) for clause in clauses]


def _clauses(sentence: str) -> list[str]:
    asserted: list[str] = []
    for piece in _BREAK.split(_CONTRACTION.sub(lambda m: _IN_FULL[m[0].lower()], sentence)):
        clause = _PREAMBLE.sub("", piece.strip(" -*•").rstrip(".!? "))
        if _QUESTION.match(clause) or _DOUBT.search(clause):
            return asserted
        asserted.append(clause)
    # With no question word to say which part is asked, all of it is.
    return [] if "?" in sentence[-3:] else asserted
