"""A sentence and what it does, as perception and the subminds see it."""

from datetime import datetime
from typing import NamedTuple

from nca.memory_store.records import Record


class Traits(NamedTuple):
    """The probability that a sentence does each of these things."""

    # Of the user's: tells of their own life; of somebody in it; of a rule, a limit or a never.
    own: float
    other: float
    firm: float
    # Of what stays as it is, such as a home; of something that they mean to do; that is due.
    lasting: float
    intent: float
    due: float
    # Says that a thing is done, off or no longer so; that something went wrong; that they feel low.
    changed: float
    trouble: float
    low: float
    # Tells of a heavy moment; is only about the work in hand; asks for a full explanation.
    heavy: float
    task: float
    detail: float
    # Of a reply's: asserts something of the user's life; says that it has acted, or will.
    claim: float
    act: float


class Sentence(Record):
    text: str
    traits: Traits


class Remark(Sentence):
    """A sentence of the user's, or a fact read from one. `id` is its message's."""

    id: str
    conversation: str
    at: datetime
    # Its cosine with the text that it was found for.
    likeness: float = 0.0
    # False once a reading has found that it is no longer so.
    holds: bool = True
    # When what it tells of is to happen.
    due: datetime | None = None
