"""What a prompt may hold, and how widely a turn recalls."""

from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt

from nca.memory_store.records import Record

Share = Annotated[float, Field(gt=0, le=1)]


class Budget(Record):
    """Tokens for each part of the prompt. Each is also held to a share of the window."""

    # The context block: what always stands, what the message finds, and the background.
    memory: int = Field(ge=0)
    history: int = Field(ge=0)
    cues: int = Field(ge=0)
    # Of what has left the history.
    summary: int = Field(ge=0)
    reply: PositiveInt


class PruningSettings(Record):
    """Shares of the model's window."""

    trim_at: Share = 0.6
    clear_at: Share = 0.75
    compact_at: Share = 0.77
    # What a compaction keeps, where it fits.
    kept_turns: PositiveInt = 8
    kept_tail: Share = 0.19
    # So many of the newest tool results are not yet old.
    recent_results: PositiveInt = 3


class ContextSettings(Record):
    persona: str | None = None
    pruning: PruningSettings = PruningSettings()
    embedded: Budget = Budget(memory=400, history=900, cues=60, summary=80, reply=320)
    served: Budget = Budget(memory=8000, history=12_000, cues=400, summary=800, reply=2048)


class FocusSettings(Record):
    spotlight_charge: float = Field(default=0.5, ge=0, le=1)
    # Under this, a question or request ends a spotlight that an earlier turn opened.
    held_charge: float = Field(default=0.3, ge=0, le=1)
    rapid_seconds: PositiveFloat = 120
    rapid_lookback_days: PositiveFloat = 7
    evidence: PositiveInt = 10
    evidence_for_lists: PositiveInt = 25
    evidence_for_reflection: PositiveInt = 30
    volunteered_rapid: PositiveInt = 2
    volunteered_after_pause: PositiveInt = 5
    # A hit that scores under this share of the best one is shown only if there is room to spare.
    share_of_best: float = Field(default=0.15, ge=0, le=1)
    # The cosine that a hit must reach to be shown to the embedded model.
    vetted_likeness: float = Field(default=0.33, ge=0, le=1)
    # In log-odds: how much better another speaker's words must match than the named one's.
    misattribution_margin: PositiveFloat = 1.0
    rich_context: PositiveInt = 4
