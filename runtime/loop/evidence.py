"""Which recalled memories fit a prompt, and their lines in it."""

from collections.abc import Sequence
from itertools import groupby

from nca.memory_store.records import Hit
from nca.runtime.loop.phrasing import Phrasing
from nca.runtime.loop.recollection import Recollection


class Evidence:
    """With `grouped`, what one speaker said on one day shares a line, which saves a third."""

    def __init__(
        self, recalled: Recollection, phrase: Phrasing, *, with_dates: bool, grouped: bool
    ) -> None:
        self._hits = recalled.hits
        self._reasoning = recalled.reasoning
        self._phrase = phrase
        self._with_dates = with_dates
        self._grouped = grouped

    def texts(self) -> list[str]:
        """To be counted: each hit as a line of its own, then each as added to a line."""
        added = [f' "{hit.passage}"' for hit in self._hits if self._grouped]
        return [self._line([hit]) for hit in self._hits] + added

    def fitted(
        self, sizes: Sequence[int], room: int, *, at_least_one: bool
    ) -> tuple[list[Hit], int]:
        """The hits to keep, best first, and their tokens. `sizes` are those of `texts`."""
        kept: list[Hit] = []
        used = 0
        for index, hit in enumerate(self._hits):
            joins = self._occasion(hit) in map(self._occasion, kept)
            size = sizes[index + len(self._hits) * joins]
            if used + size <= room or (at_least_one and not kept):
                kept.append(hit)
                used += size
        return kept, used

    def lines(self, hits: Sequence[Hit]) -> list[str]:
        in_order = sorted(hits, key=lambda hit: hit.at)
        return [self._line(list(group)) for _, group in groupby(in_order, self._occasion)]

    def _occasion(self, hit: Hit) -> object:
        is_shared = self._grouped and hit.role == "user"
        return (self._phrase.date(hit.at), hit.speaker) if is_shared else hit.id

    def _line(self, hits: Sequence[Hit]) -> str:
        reasoning = self._reasoning.get(hits[0].id)
        return self._phrase.memory(hits, reasoning, with_dates=self._with_dates)
