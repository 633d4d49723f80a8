"""Tells a client's own requests, such as for a chat's title, from what its user typed."""

import re

TASK_HEADERS = ("x-openwebui-task", "x-task-type")
# A job says what it wants before it quotes the chat, which may say anything.
OPENING_CHARACTERS = 300

_OPEN_WEBUI_TASK = "### Task:"
# Those of Open WebUI's prompts that do not begin as the rest do.
_OPEN_WEBUI_OTHERS = (
    "Your task is to reflect the speaker's likely facial expression",
    "You have been provided with a set of responses from various models",
    "You are Open WebUI's private memory reviewer",
    "Available Tools: [",
)
_WANTED = re.compile(
    r"\b(?:generate|write|create|provide|give|suggest|return|reply with|rephrase|summari[sz]e)\b"
    r"[^.\n]{0,120}\b(?:title|a name|tags|search (?:quer(?:y|ies)|terms)|standalone question"
    r"|follow-up questions)\b",
    re.I,
)
# Not "the conversation I had with my boss", nor "the chat app".
_THE_CHAT = re.compile(
    r"\b(?:this|the|our|following|above) (?:conversation|chat|dialogue)"
    r"(?: history| above| below| so far)?(?:\s*(?:[.,:;(]|$)| (?:a|and|in|into|using|to)\b)",
    re.I | re.M,
)


def is_job(message: str) -> bool:
    message = message.lstrip()
    if message.startswith(_OPEN_WEBUI_TASK):
        # Its template for documents begins so too, and a job may quote a chat that holds one.
        return "\n<context>" not in message.partition("<chat_history>")[0]
    return _asks_about_the_chat(message[:OPENING_CHARACTERS])


def sets_a_job(system: str) -> bool:
    """Only by its first sentence: a persona may go on to ask for the same things."""
    return _asks_about_the_chat(system.lstrip()[:OPENING_CHARACTERS].partition(". ")[0])


def _asks_about_the_chat(opening: str) -> bool:
    return opening.startswith(_OPEN_WEBUI_OTHERS) or bool(
        _WANTED.search(opening) and _THE_CHAT.search(opening)
    )
