"""Finds the user's own words in a message that a client has wrapped in documents or web results.

This goes by the shapes that prompt templates share. A template of any other shape shows itself one
turn later, when the client resends the message bare, and `histories` corrects the log then.
"""

import re

# What stands for a message that held documents and no words.
ONLY_DOCUMENTS = "[file]"

_MATERIAL = (
    r"(?:context|documents?|sources|passages|excerpts|snippets|references|reference materials?"
    r"|knowledge(?: base)?|(?:(?:web|search)[ _-]?){1,2}results?)"
)
_TAG = (
    rf"(?:{_MATERIAL}|(?:retrieved|attached|attachment|knowledge|web)[\w-]{{0,20}}"
    r"|(?:source|doc|file|result|reference|passage)(?= \w+=))"
)
_OPENING_TAG = re.compile(rf"^[ \t]*<({_TAG})(?: [^<>\n]*)?>", re.I | re.M)
_TAGGED_QUESTION = re.compile(r"<((?:user[_-])?(?:query|question|message))>", re.I)
_HEADING = re.compile(
    rf"^[#* ]{{0,6}}(?:(?:relevant|retrieved|provided) )?{_MATERIAL}\**(?::|(?=[ \t]*$))\**"
    r"|^\[webpage \d+ begin\]",
    re.I | re.M,
)
_QUESTION = re.compile(
    r"(?:^[#* ]{0,6}|(?<=\. ))(?:(?:(?:the )?user(?:'s)?|my) )?(?:question|query|message)(?: is)?"
    r"\**:\**|^(?:user|human):",
    re.I | re.M,
)
_ANSWER = re.compile(r"^[#* ]{0,6}(?:\w+ )?(?:answer|assistant)\**:\**\s*\Z", re.I | re.M)
_INSTRUCTION = re.compile(
    r"(?:^|\. )(?:please |you (?:must|should|will) )?(?:use|using|answer|respond|given|based on)\b"
    rf"(?:(?! (?:I|my) )[^.\n]){{0,80}}\b{_MATERIAL}\b"
    rf"|^(?:here (?:is|are) [^.\n]{{0,40}}{_MATERIAL}|context information is below)\b|^### Task:",
    re.I | re.M,
)
# Open WebUI appends this while its code interpreter is on.
_CODE_INTERPRETER = "\n#### Code Interpreter\n\nYou have access to a Python code interpreter"


def own_words(text: str) -> str:
    """All of `text`, unless it is wrapped."""
    if _CODE_INTERPRETER in text:
        text = text.partition(_CODE_INTERPRETER)[0].rstrip()
    return _beside_tags(text) or _beside_headings(text) or text


def _beside_tags(text: str) -> str | None:
    openings = list(_OPENING_TAG.finditer(text))
    if not openings or _is_fenced(text, openings[0].start()):
        return None
    # To the very last closing tag, so that no page can end its own block and speak as the user.
    names = "|".join({re.escape(opening[1]) for opening in openings[:100]})
    ends = [closing.end() for closing in re.finditer(rf"</(?:{names})>", text, re.I)]
    if not ends or ends[-1] < openings[0].end():
        return None
    before, after = text[: openings[0].start()].strip(), text[ends[-1] :].strip()
    for side in (after, before):
        # A label that follows the user's own words is theirs too.
        is_form = _INSTRUCTION.search(side) or _QUESTION.match(side) or side.startswith("<")
        if is_form and (asked := _labelled(side)):
            return asked
    is_template = bool(_INSTRUCTION.search(before))
    if after:
        words = _past_instructions(after)
        return words if is_template else f"{before}\n\n{words}".strip()
    is_upload = openings[0][1].lower().startswith("attach")
    return ONLY_DOCUMENTS if before.startswith("### ") or (is_upload and not before) else before


def _beside_headings(text: str) -> str | None:
    heading = _HEADING.search(text)
    opening = text[: heading.start()] if heading else text.lstrip().partition("\n")[0]
    is_template = bool(_INSTRUCTION.search(opening))
    if heading is None:
        return _labelled(text[len(opening) :]) if is_template else None
    if _is_fenced(text, heading.start()):
        return None
    rest = text[heading.end() :]
    # People too write "Context: I work nights. Question: how do I sleep?", and all of it is theirs.
    is_fetched = bool(re.search(r"search|web|retrieved", heading[0], re.I))
    is_set_apart = rest.lstrip(" \t").startswith("\n")
    if not (is_template or is_fetched or is_set_apart or _ANSWER.search(rest)):
        return None
    if asked := _labelled(opening) or _labelled(rest):
        return asked
    if not (is_template or is_fetched):
        return None
    _, gap, last = rest.strip().rpartition("\n\n")
    return opening.strip() if opening.strip() and not is_template else gap and last


def _labelled(text: str) -> str | None:
    """What the text itself marks as the question."""
    if tag := _TAGGED_QUESTION.search(text):
        words, closed, _ = text[tag.end() :].partition(f"</{tag[1]}>")
        if closed:
            return words.strip()
    labels = list(_QUESTION.finditer(text))
    if not labels:
        return None
    words = _ANSWER.sub("", text[labels[-1].end() :]).strip()
    # Open WebUI adds the message after a template that may hold it already.
    first, second = words[: len(words) // 2].strip(), words[len(words) // 2 :].strip()
    return first if first == second and "\n" in words else words


def _past_instructions(text: str) -> str:
    """A template may go on after its documents. The last paragraph is kept, whatever it says."""
    *leading, last = text.split("\n\n")
    while leading and _INSTRUCTION.search(leading[0]):
        del leading[0]
    return "\n\n".join([*leading, last]).strip()


def _is_fenced(text: str, position: int) -> bool:
    """Code that the user pasted is part of what they said."""
    return text.count("```", 0, position) % 2 == 1 and "### Task:" not in text[:position]
