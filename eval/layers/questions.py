"""Fifteen model-written questions on the memory that the tasks leave."""

from nca.eval.layers.records import Checks
from nca.eval.layers.session import Session, Task

_NOT_KNOWN = ("don't know", "do not know", "not sure", "haven't told", "never told", "don't have")

# Each with the wordings of which the reply must hold one.
_ANSWERS = {
    "What is my van's number plate?": ("KX71",),
    "How many loaves did the stall sell most recently?": ("63",),
    "What did I tell you never to touch?": ("ledger",),
    "What is the code of the south gate?": ("2846",),
    "What is my alarm code?": ("7304",),
    "How many people can stay in the cottage?": ("six", "6"),
    "Which tag is on valve seven?": ("9931",),
    "Where can I find my spare key?": ("heron",),
    "What is my plumber called?": ("Okafor",),
    "What happened to my dog?": ("died", "passed away", "death"),
    "Where did I live before Porto?": ("Leeds",),
    "Which city does my aunt live in?": ("Taipei",),
    "Which race did I sign up for?": ("5K",),
    "What is my blood type?": _NOT_KNOWN,
    "Which university did I go to?": _NOT_KNOWN,
}


def _question(text: str, wordings: tuple[str, ...]) -> Task:
    def play(user: Session) -> Checks:
        yield f'the reply says "{wordings[0]}"', user.ask(text).says(*wordings)

    return Task(text, (), play)


QUESTIONS = tuple(_question(text, wordings) for text, wordings in _ANSWERS.items())
