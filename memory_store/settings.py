"""Every setting of a memory, with its default. The reference is generated from these classes."""

from datetime import tzinfo
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from nca.memory_store.clock import MachineZone
from nca.memory_store.records import Record

Depth = Literal["light", "deep", "full"]
Fraction = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[float, Field(gt=0, le=1)]
Cosine = Annotated[float, Field(ge=-1, le=1)]


def setting(default: object, description: str, **limits: Any) -> Any:
    return Field(default=default, description=description, **limits)


class Ntas(Record):
    """How salience fades with time and grows with use."""

    decay: Share = setting(0.995, "What an idle hour multiplies salience by.")
    boost: float = setting(1.15, "What each retrieval multiplies salience by.", ge=1)
    dormant_below: Fraction = setting(0.05, "A trace less salient is recalled only when asked for.")
    prior: Fraction = setting(0.1, "The most that salience moves a score, up or down.")
    strict: bool = setting(False, "Multiply relevance by salience, and drop dormant traces.")


class Weights(Record):
    """The log-odds that each signal adds to a message at full strength. 0 switches one off."""

    words: NonNegativeFloat = setting(2.6, "It, or one nearby, holds the question's rare words.")
    exact: NonNegativeFloat = setting(4.0, "It holds the question's address, code or number.")
    meaning: NonNegativeFloat = setting(2.0, "One of its passages is near the question.")
    sentence: NonNegativeFloat = setting(1.3, "One of its sentences is near the question.")
    neighbours: NonNegativeFloat = setting(0.9, "A message near it matches.")
    answer: NonNegativeFloat = setting(2.0, "It replies to a question that matches.")
    conversation: NonNegativeFloat = setting(1.6, "Its conversation matches as a whole.")
    best_nearby: NonNegativeFloat = setting(1.0, "Its conversation holds a good match.")
    speaker: NonNegativeFloat = setting(2.5, "The question names who said it.")
    time: NonNegativeFloat = setting(3.4, "It tells of the time that the question names.")
    said_then: NonNegativeFloat = setting(1.9, "It was said at that time.")
    dated: NonNegativeFloat = setting(1.6, "It names a date, and the question asks when.")
    graph: NonNegativeFloat = setting(5.0, "Entities or causes lead to it, and words do not.")
    episode: NonNegativeFloat = setting(12.0, 'It answers "what were we doing before X?"')
    introduces: NonNegativeFloat = setting(0.7, "It is the first to use the question's words.")
    novel: NonNegativeFloat = setting(0.6, "It uses words that are new to the memory.")
    specific: NonNegativeFloat = setting(0.5, "It holds names or numbers.")
    personal: NonNegativeFloat = setting(0.3, "Its speaker tells of themselves.")
    question: NonNegativeFloat = setting(1.1, "Taken off if it only asks.")
    reply: NonNegativeFloat = setting(3.5, "Taken off if it is the assistant's.")


class Floor(Record):
    """How relevant a message must be to be recalled at all."""

    level: float = setting(
        0.33, "Unless a message reaches this, nothing is recalled. -1 is no floor.", ge=-1, le=2
    )
    faintest: Cosine = setting(0.18, "The cosine that others need once one has reached `level`.")


class SearchSettings(Record):
    """What is encoded, and how it is ranked. Every passage is found by its words."""

    user_passages: PositiveInt = setting(32, "Passages of a user's message that get a vector.")
    assistant_passages: PositiveInt = setting(1, "Passages of a reply that get a vector.")
    tool_passages: PositiveInt = setting(8, "Passages of a tool result that get a vector.")
    exact_up_to: PositiveInt = setting(2000, "Messages up to which every one is ranked in full.")
    reconcile: bool = setting(True, "Of two conflicting statements, put first the one that held.")
    floor: Floor = Floor()
    weights: Weights = Weights()


class UnderstandingSettings(Record):
    """Facts, the entity graph and episodes."""

    confidence_margin: Fraction = setting(
        0.25, "A claim this much less confident than a fact can still retire it."
    )
    relation_strength: Share = setting(0.9, "Activation that crosses a stated relation.")
    co_mention_strength: Share = setting(0.7, "Activation between names in one message.")
    hub_size: int = setting(12, "Mentions or neighbours at which activation halves.", ge=2)
    episode_gap_minutes: PositiveFloat = setting(30, "A longer silence ends an episode.")
    topic_shift_below: Cosine = setting(0.2, "Cosine below which a message starts an episode.")
    same_topic_above: Cosine = setting(0.45, "Cosine above which episodes share a cluster.")


class ReadingSettings(Record):
    """How a model reads conversations for facts."""

    attend: str = setting("", "What to look out for, in plain words.", max_length=2000)
    never: str = setting("", "What to make no facts of, in plain words.", max_length=2000)
    mode: Literal["auto", "write", "select"] = setting(
        "auto", "`write` facts or `select` sentences. With `auto`, only the embedded model selects."
    )
    daily_calls: int = setting(
        60, "Background calls for each user. Messages over a day old may take half.", ge=0
    )


class Cycle(Record):
    """One depth of sleep."""

    every_days: PositiveFloat = Field(description="How often it is due.")
    reach: PositiveInt | None = Field(description="The newest messages it looks at. Unset is all.")
    model_calls: int = Field(description="The most calls that it makes.", ge=0)


class SleepSettings(Record):
    """When a memory sleeps, and what makes a theme."""

    scheduled: bool = setting(True, "Whether a running runtime sleeps on each memory that is due.")
    quiet_minutes: NonNegativeFloat = setting(10, "It waits until nothing is stored for so long.")
    theme_traces: int = setting(3, "The fewest traces in a theme.", ge=2)
    theme_conversations: PositiveInt = setting(2, "The fewest conversations that they come from.")
    theme_likeness: Share = setting(0.2, "Their least mean cosine, less what all traces share.")
    most_themes: PositiveInt = setting(60, "The most themes that are kept.")
    light: Cycle = Cycle(every_days=1, reach=2000, model_calls=24)
    deep: Cycle = Cycle(every_days=7, reach=20_000, model_calls=48)
    full: Cycle = Cycle(every_days=30, reach=None, model_calls=72)

    def cycle(self, depth: Depth) -> Cycle:
        return {"light": self.light, "deep": self.deep, "full": self.full}[depth]


class PortraitSettings(Record):
    """The size of MEMORY.md, and when its entries age."""

    target_tokens: int = setting(10_000, "The size of the file.", ge=500)
    max_tokens: int = setting(15_000, "The size that imported lines may take it to.", ge=500)
    max_entries: PositiveInt = setting(300, "The most entries.")
    gist_tokens: int = setting(50, "The size of an entry's gist.", ge=10)
    prune_after_days: PositiveFloat = setting(90, "When an entry that was never accessed goes.")
    compress_after_days: PositiveFloat = setting(30, "When a little-used entry is shortened.")
    compress_under_accesses: int = setting(3, "With fewer accesses it is little used.", ge=0)


class RecyclingSettings(Record):
    """When stored tool results become searchable by meaning."""

    stage_minutes: PositiveFloat = setting(30, "A result is queued within this time.")
    flush_minutes: PositiveFloat = setting(60, "A queued result is encoded within this time.")
    idle_minutes: PositiveFloat = setting(60, "After this much quiet, every result is encoded.")


class DiskSettings(Record):
    """How much of the disk must be free."""

    warn_mb: NonNegativeFloat = setting(500, "With less, NCA warns.")
    refuse_mb: NonNegativeFloat = setting(
        50, "With less, new messages are refused. Replies, recall and forgetting go on."
    )


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is not an IANA time zone such as Europe/Paris") from None
    return name


class MemorySettings(Record):
    """One user's memory."""

    timezone: Annotated[str, AfterValidator(_known_zone)] | None = setting(
        None, "The IANA zone that days are read in. Unset is the machine's."
    )
    encoder: str = setting(
        "english", "`english` or `multilingual`. A change re-encodes the memory."
    )
    ntas: Ntas = Ntas()
    search: SearchSettings = SearchSettings()
    understanding: UnderstandingSettings = UnderstandingSettings()
    reading: ReadingSettings = ReadingSettings()
    sleep: SleepSettings = SleepSettings()
    portrait: PortraitSettings = PortraitSettings()
    recycling: RecyclingSettings = RecyclingSettings()
    disk: DiskSettings = DiskSettings()

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.timezone) if self.timezone else MachineZone()
