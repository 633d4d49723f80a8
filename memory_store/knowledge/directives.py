"""What the user has laid down: rules for tools, and how long replies should be."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from nca.memory_store.records import LoggedMessage
from nca.memory_store.storage.database import Database
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.storage.tally import Tally, tally
from nca.memory_store.text.sentences import sentences

MOST_RULES = 2000
READ_CHARACTERS = 20_000
LONGEST_RULE = 500

Length = Literal["brief", "full"]

_OPENING = (
    r"(?:^(?:(?:[-*•]|\d{1,3}[.)]) )?(?:(?:also|so|just) )?|[:,;] "
    r"|\b(?:you (?:must|should|may|are to)|please|and|but) )"
)
_FORBIDS = re.compile(
    rf"{_OPENING}(?:never(?: ever| again)?|do not(?: ever)?|don['’]?t(?: ever)?|(?<=must )not)"
    r" (?!(?:you|I|we|they)\b|mind|worry|know|think|forget|hesitate"
    r"|be\b|have\b|want|like|care|again|will\b)(?P<deed>\w.*)"
    r"|\b(?:ask|check|confirm)(?: with)?(?: me)?(?: first)? before (?:you )?(?P<guarded>\w.*)",
    re.IGNORECASE,
)
# "I work late and don't read email" is news, and no order.
_OF_ONESELF = re.compile(r"\b(?:I|we|he|she|they)\b.*\b(?:and|but)$", re.IGNORECASE)
_PROVISO = re.compile(r",? (?:without|unless|until|before|ok(?:ay)?\?).*", re.IGNORECASE)
_REPLIES = r"(?:answers|replies|responses|explanations)"
_WISHES: dict[Length, re.Pattern[str]] = {
    "brief": re.compile(
        rf"\bkeep (?:your |the )?{_REPLIES} (?:short|brief|concise)"
        r"|\bbe (?:more )?(?:brief|concise)"
        rf"|\b(?:prefer|want|like) (?:short|brief|concise)(?:er)? {_REPLIES}"
        rf"|\b{_REPLIES} are (?:\w+ )?too (?:long|wordy)|\bless (?:wordy|verbose)",
        re.IGNORECASE,
    ),
    "full": re.compile(
        rf"\b(?:prefer|want|like) (?:long|longer|detailed|more detailed|thorough) {_REPLIES}"
        rf"|\b{_REPLIES} are (?:\w+ )?too (?:short|brief)|\bbe more (?:detailed|thorough)",
        re.IGNORECASE,
    ),
}
_NEGATED = re.compile(r"(?:n['’]t|\bnot|\bnever) (?:\w+ )?$", re.IGNORECASE)
# Far cheaper than the patterns above, which an import would run on every message.
_HINT = re.compile("never|not|n['’]?t|before|short|brief|concise|long|word|verb|detail|thorough")


class Directives:
    def __init__(self, file: MemoryFile) -> None:
        self._db = file.db
        self._log = file.log

    def standing_rules(self) -> list[str]:
        """Each as the sentence that the user said, newest first."""
        find = "SELECT seq FROM directives WHERE kind = 'rule' ORDER BY seq DESC LIMIT ?"
        said = self._log.by_seq(seq for (seq,) in self._db.read(find, (MOST_RULES,)))
        return [sentence for message in reversed(said) for sentence in _rules_in(message.text)]

    def tally(self) -> Tally:
        return tally(self._db, "FROM directives WHERE kind = 'rule'")

    def wished_length(self) -> Length | None:
        wish: Length | None = self._db.value(
            "SELECT kind FROM directives WHERE kind IN ('brief', 'full') ORDER BY seq DESC LIMIT 1"
        )
        return wish


def note_directives(db: Database, said: Sequence[LoggedMessage]) -> None:
    rows = [(kind, message.seq) for message in said for kind in _kinds(message.text)]
    if rows:
        with db.write() as sql:
            sql.executemany("INSERT OR IGNORE INTO directives VALUES (?, ?)", rows)


def forbidden_deed(rule: str) -> str | None:
    """ "delete my photos", of "Never delete my photos without asking"."""
    match = _FORBIDS.search(rule := " ".join(rule.split())[:LONGEST_RULE])
    if match is None or _OF_ONESELF.search(rule[: match.start() + len("but")]):
        return None
    return _PROVISO.sub("", match["deed"] or match["guarded"]).rstrip(".!?")


def _kinds(text: str) -> Iterator[str]:
    if _HINT.search(text := text[:READ_CHARACTERS].lower()):
        if _rules_in(text):
            yield "rule"
        for length, wish in _WISHES.items():
            if (match := wish.search(text)) and not _NEGATED.search(text[: match.start()]):
                yield length


def _rules_in(text: str) -> list[str]:
    text = text[:READ_CHARACTERS]
    said = (text[start:end].strip() for start, end in sentences(text))
    return [sentence for sentence in said if forbidden_deed(sentence)]
