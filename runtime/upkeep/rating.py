"""Ratings come with the reading."""

from nca.memory_store.jobs import Ask, Memory


async def rate_next(memory: Memory, ask: Ask) -> bool:
    return False
