"""Ratings come with the reading."""

from nca.subminds.contract import Ask, Memory


async def rate_next(memory: Memory, ask: Ask) -> bool:
    return False
