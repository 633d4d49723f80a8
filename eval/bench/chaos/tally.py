"""The record of a storm: what ran, what struck, what went wrong, and the evidence for that."""

import shutil
import sys
import time
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from nca.eval.bench.chaos.audit import Violation
from nca.eval.bench.chaos.site import Site

# The violations that are printed, and for which the user's files are copied there and then.
FIRST_VIOLATIONS = 30


class Span(NamedTuple):
    """One piece of work, from its first attempt until it was acknowledged."""

    shards: tuple[int, ...]
    start: float
    end: float
    attempts: int


class Tally:
    def __init__(self, site: Site) -> None:
        self.counts: Counter[str] = Counter()
        self.faults: Counter[str] = Counter()
        # For each status or error other than success, how often.
        self.refusals: Counter[str] = Counter()
        self.slowest = 0.0
        # For each prompt that reached the model after its secret was forgotten, the seconds after.
        self.lags: list[float] = []
        self.spans: dict[str, list[Span]] = defaultdict(list)
        # For each shard, when it was killed or cut off.
        self.strikes: dict[int, list[float]] = defaultdict(list)
        self.violations: list[Violation] = []
        self.start = time.monotonic()
        self._site = site
        self._diary: list[str] = []

    @cached_property
    def evidence(self) -> Path:
        """It outlasts the run, and is made only if something went wrong."""
        return Path(mkdtemp(prefix="nca-chaos-"))

    def note(self, event: str, *, aloud: bool = False) -> None:
        self._diary.append(f"{time.monotonic():.3f} {time.strftime('%T')} {event}")
        if aloud:
            print(f"{time.monotonic() - self.start:5.0f} s  {event}", file=sys.stderr, flush=True)

    def add(self, violations: Iterable[Violation], *exhibits: Path) -> None:
        """The files are copied at once, since the next forgetting or restore changes them."""
        before = len(self.violations)
        for violation in violations:
            self.violations.append(violation)
            is_early = len(self.violations) <= FIRST_VIOLATIONS
            self.note(" | ".join(violation), aloud=is_early)
            if is_early and len(self.violations) == before + 1:
                (folder := self.evidence / str(len(self.violations))).mkdir()
                for file in (*exhibits, *self._site.files_of(violation.user)):
                    with suppress(OSError):
                        shutil.copy(file, folder)

    def was_struck(self, span: Span) -> bool:
        return any(
            bisect_left(self.strikes[n], span.start) < bisect_left(self.strikes[n], span.end)
            for n in span.shards
        )

    def keep_evidence(self) -> None:
        (self.evidence / "events.log").write_text("\n".join(self._diary))
        for file in self._site.files():
            copy = self.evidence / "site" / file.relative_to(self._site.root)
            with suppress(OSError):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, copy)
        self.note(f"The logs and files are in {self.evidence}.", aloud=True)
