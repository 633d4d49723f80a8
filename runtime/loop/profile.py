"""What differs between chat models, as data."""

from dataclasses import dataclass, field

from nca.memory_store.knowledge.context.records import ContextStyle
from nca.runtime.settings import Budget


@dataclass(frozen=True)
class Profile:
    """How a model is best prompted. The defaults suit any capable model."""

    budget: Budget
    # The file in `configs/prompts` that words a turn.
    wording: str = "turn"
    context_style: ContextStyle = field(default_factory=ContextStyle)
    # Whether it can write a cognition block and still speak in its own voice.
    writes_cognition: bool = True
    # Whether it can tell a near miss from the answer. If not, it is shown none.
    weighs_evidence: bool = True
    # Whether it keeps to the question when a cue suggests something else as well.
    takes_asides: bool = True
    # Whether the prompt's opening is written anew when old messages leave the history.
    renews_opening: bool = True
