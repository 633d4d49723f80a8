"""The one scale that all drives share."""

ACTS_AT = 8.0
HIGHEST = 10.0


def level(pressure: float) -> float:
    """From 0 to 10, for a pressure that is 1 where the drive takes effect."""
    return min(HIGHEST, max(0.0, ACTS_AT * pressure))
