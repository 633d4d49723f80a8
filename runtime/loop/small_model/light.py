"""What the light model is trusted with. The subminds import this, so it loads nothing else."""

from nca.runtime.settings import Settings


def light_takes_turns(settings: Settings) -> bool:
    """An embedded model would be slower than the reasoner that it was meant to spare."""
    return settings.has_light_model and not (settings.light or settings.reasoner).is_embedded


def light_checks_leads(settings: Settings) -> bool:
    """The embedded model is too small to judge a lead, and too slow to do so by the next turn."""
    return settings.background.enabled and not (settings.light or settings.reasoner).is_embedded
