"""Counts tokens, and remembers the counts: a long conversation is counted again at every step."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence

REMEMBERED = 8192

Count = Callable[[list[str]], Awaitable[list[int]]]


class Counter:
    def __init__(self, count: Count) -> None:
        self._count = count
        # By hash, so that no user's text outlives its turn here.
        self._known: OrderedDict[int, int] = OrderedDict()

    async def __call__(self, *groups: Sequence[str]) -> list[list[int]]:
        """One round trip for all of them."""
        sizes = {text: self._known.get(hash(text)) for group in groups for text in group}
        if unknown := [text for text, size in sizes.items() if size is None]:
            sizes |= dict(zip(unknown, await self._count(unknown), strict=True))
        for text, size in sizes.items():
            self._known[hash(text)] = size or 0
            self._known.move_to_end(hash(text))
        while len(self._known) > REMEMBERED:
            self._known.popitem(last=False)
        return [[sizes[text] or 0 for text in group] for group in groups]
