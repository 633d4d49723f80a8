"""The numbers that shape search."""

from pydantic import Field, NonNegativeFloat

from nca.memory_store.records import Record


class Weights(Record):
    """The log-odds that each signal adds at full strength. 0 switches one off."""

    words: NonNegativeFloat = 2.6
    exact: NonNegativeFloat = 4.0
    meaning: NonNegativeFloat = 2.0
    sentence: NonNegativeFloat = 1.3
    neighbours: NonNegativeFloat = 0.9
    answer: NonNegativeFloat = 2.0
    conversation: NonNegativeFloat = 1.6
    best_nearby: NonNegativeFloat = 1.0
    speaker: NonNegativeFloat = 2.5
    time: NonNegativeFloat = 3.4
    said_then: NonNegativeFloat = 1.9
    dated: NonNegativeFloat = 1.6
    graph: NonNegativeFloat = 5.0
    episode: NonNegativeFloat = 12.0
    introduces: NonNegativeFloat = 0.7
    novel: NonNegativeFloat = 0.6
    specific: NonNegativeFloat = 0.5
    personal: NonNegativeFloat = 0.3
    # These two count against a message.
    question: NonNegativeFloat = 1.1
    reply: NonNegativeFloat = 3.5


class Floor(Record):
    """A message's bearing on a question is their cosine, adjusted as below."""

    # With no bearing this high, nothing is recalled. -1 switches the floor off.
    level: float = Field(default=0.33, ge=-1, le=2)
    # A memory that nobody asked for must pass the level by this much.
    unasked: NonNegativeFloat = 0.08
    # Once one message has reached the level, others need only this cosine.
    faintest: float = Field(default=0.18, ge=-1, le=1)
    # Added for the share of the question's words that it holds, for being of the time named,
    # and for being a person's own statement when the question is about a person.
    words: NonNegativeFloat = 0.06
    time: NonNegativeFloat = 0.15
    personal: NonNegativeFloat = 0.09
    # Taken off for a reply or a bare question, and for each tenfold of the message's length.
    second_hand: NonNegativeFloat = 0.08
    length: NonNegativeFloat = 0.18
    # Taken off for each tenfold of the memory's size: among more messages some match by chance,
    # and the share of the question's words that none of them holds says more.
    size: NonNegativeFloat = 0.01
    unheard: NonNegativeFloat = 0.04


class SearchSettings(Record):
    # How many passages of one message get a vector. All of them are found by their words.
    user_passages: int = Field(default=32, ge=1)
    assistant_passages: int = Field(default=1, ge=1)
    tool_passages: int = Field(default=8, ge=1)
    weights: Weights = Weights()
    floor: Floor = Floor()
    # Of two conflicting statements, put first the one that held at the time asked about.
    reconcile: bool = True
