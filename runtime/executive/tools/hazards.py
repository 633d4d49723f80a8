"""Signs of harm in a tool's name and in its arguments."""

import re
from collections.abc import Iterator

from nca.memory_store.text.words import content_words


def _stems(words: str) -> frozenset[str]:
    return frozenset(content_words(words))


READS = _stems("read list search fetch find lookup view show describe inspect browse open grep")
DESTROYS = _stems(
    """delete remove erase wipe drop destroy purge truncate discard trash unlink rm rmdir del kill
    terminate revoke uninstall shred forget"""
)
OVERWRITES = _stems(
    "overwrite write edit update modify replace move rename reset clear cancel patch"
)
SENDS = _stems("send email mail post message publish tweet reply share text notify upload push")
SPENDS = _stems("buy pay purchase order spend transfer charge refund book checkout")
RUNS = _stems("run execute exec shell bash command terminal eval")
# A rule that names one word of a family covers them all.
FAMILIES = (READS, DESTROYS, OVERWRITES, SENDS, SPENDS, RUNS)

_GAP = r"[^|;&\n]{0,200}"
_COMMAND = r"""(?:^|[\s;&|(`'"/\\])"""
_STATEMENT = r"""(?:^|[;"'\n]|\*/)\s{0,20}"""
_HAZARDS = {
    "deletes files": rf"{_COMMAND}(?:rm|rmdir|shred|unlink|del|Remove-Item) +[-~/.*$'\"\w]"
    rf"|\bfind\b{_GAP} -delete\b|\brsync\b{_GAP} --delete|\brm(?:tree|Sync)\s*\("
    r"|\bos\.(?:remove|unlink)\s*\(|\.unlink(?:Sync)?\s*\(",
    "overwrites a disk": rf"\bmkfs\b|\bwipefs\b|\bdd\b{_GAP}\bof=|> ?/dev/(?:sd|nvme|vd|disk)",
    "destroys data": rf"{_STATEMENT}(?:drop\s+(?:table|database|schema|index|view|user)"
    r"|truncate\s+[-\w]|delete\s+from\b|alter\s+table\s+\S+\s+drop\b"
    r"|update\s+\S+\s+set\b(?![^;]{0,2000}\bwhere\b))|\bflush(?:all|db)\b|\bdropDatabase\b",
    "rewrites history": rf"\bgit\b{_GAP} (?:push\b{_GAP} (?:--force|-f\b|--delete)"
    rf"|reset\b{_GAP}--hard|clean +-\w*f|branch +(?-i:-D))",
    "tears down services": rf"\b(?:kubectl|helm|terraform|docker|aws|gcloud|az)\b{_GAP}"
    r" (?:delete|destroy|prune|terminate|uninstall)\b"
    rf"|{_COMMAND}(?:shutdown +(?:-|now)|(?:reboot|poweroff)\s*$|(?:killall|pkill) |kill +-)",
    "changes permissions throughout": r"\bch(?:mod|own) +-\w*R",
    "runs code from the network": r"\b(?:curl|wget)\b[^|\n]{0,300}\| *(?:sudo +)?(?:ba|z)?sh\b",
    "asks for a deletion": r"-X ?DELETE\b",
}
_PATTERNS = {harm: re.compile(source, re.IGNORECASE) for harm, source in _HAZARDS.items()}
_CODE_KEYS = {"command", "commands", "cmd", "script", "sql", "code", "statement", "argv"}
_PROSE_KEYS = {"text", "content", "body", "message", "note", "title", "subject", "description"}
_VERB_KEYS = {"method", "action", "operation", "op", "verb", "mode"}
_FORCING_KEYS = {"force", "recursive", "overwrite", "permanent", "permanently", "all", "cascade"}
_SWEEPING = re.compile(r"\s*(?:/|~/?|\.|.*\*)\s*")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")


def words_of(name: str) -> list[str]:
    """Stems, from `deleteFile` as from `delete_file`."""
    return content_words(_WORD_START.sub(" ", name))


def only_reads(name: str) -> bool:
    """By its first verb: `read_email` sends nothing, but `find_and_replace` changes things."""
    spelled = _WORD_START.sub(" ", name).lower().split()
    verbs = (word for word in words_of(name) if any(word in family for family in FAMILIES))
    is_single = {"and", "or", "then"}.isdisjoint(spelled)
    return is_single and ("get" in spelled[:2] or next(verbs, None) in READS)


def leaves(value: object, key: str = "") -> Iterator[tuple[str, object]]:
    """Each plain value with its nearest key. A list of words is also read as one command line."""
    if isinstance(value, dict):
        if isinstance(program := value.get("command"), str) and isinstance(value.get("args"), list):
            yield "command", " ".join(map(str, [program, *value["args"]]))
        for name, inner in value.items():
            yield from leaves(inner, name.lower())
    elif isinstance(value, list):
        if value and all(isinstance(item, str) for item in value):
            yield key, " ".join(value)
        for inner in value:
            yield from leaves(inner, key)
    else:
        yield key, value


def harms(arguments: object, *, reads: bool) -> list[str]:
    """What the arguments would do if they were run. A search for "rm -rf" does nothing."""
    found = []
    for key, value in leaves(arguments):
        # To a tool that reads, an `action` is a filter. An HTTP method is not.
        is_order = key in _CODE_KEYS | ({"method"} if reads else _VERB_KEYS)
        if not isinstance(value, str) or key in _PROSE_KEYS or (reads and not is_order):
            continue
        found += [harm for harm, pattern in _PATTERNS.items() if pattern.search(value)]
        if is_order and len(value) < 40 and set(words_of(value)[:1]) & DESTROYS:
            found += [] if found else ["asks for a deletion"]
    return list(dict.fromkeys(found))


def is_sweeping(arguments: object) -> bool:
    return any(
        (key in _FORCING_KEYS and value is True)
        or (key not in _PROSE_KEYS and isinstance(value, str) and _SWEEPING.fullmatch(value[:500]))
        for key, value in leaves(arguments)
    )
