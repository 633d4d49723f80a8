"""Each part of a turn's prompt, put into words."""

from collections.abc import Collection, Sequence
from datetime import datetime, tzinfo
from typing import NamedTuple

from nca.configs import wording
from nca.memory_store.clock import DAY, in_zone
from nca.memory_store.knowledge.context.records import Line, joined
from nca.memory_store.knowledge.context.wording import Wording, escaped
from nca.memory_store.records import Hit
from nca.memory_store.text.excerpts import one_line
from nca.memory_store.workspace.items import Scratchpad, ScratchpadLine
from nca.runtime.loop.focus import Focus
from nca.runtime.loop.profile import Profile
from nca.subminds.contract import Percept

NOTABLE_CHARGE = 0.4


class Traceable(NamedTuple):
    """A text, and the lines in it that say why they are there."""

    text: str
    lines: tuple[Line, ...]


def paragraphs(*groups: Sequence[Line]) -> Traceable:
    text = "\n\n".join(filter(None, map(joined, groups)))
    return Traceable(text, tuple(line for group in groups for line in group))


class Phrasing:
    def __init__(self, profile: Profile, zone: tzinfo) -> None:
        self._file = profile.wording
        self._takes_asides = profile.takes_asides
        self._zone = zone
        self.words = Wording(zone, profile.context_style.wording)

    def __call__(self, part: str, **values: object) -> str:
        return wording(self._file, part, **values)

    def system(self, persona: str | None, opening: Sequence[Line], now: datetime) -> Traceable:
        """The least changeable first, so that the prefix cache holds."""
        today = self("today", date=f"{in_zone(now, self._zone):%A}, {self.date(now)}")
        return paragraphs(
            [Line(persona or self("persona"), "persona")],
            [Line(self("ground_rules"), "rules")],
            opening,
            [Line(today, "rules")],
        )

    def memory(self, hit: Hit) -> str:
        return self.words.memory(hit, hit.passage)

    def summary(self, lines: Sequence[ScratchpadLine]) -> str:
        return self.fenced("summary", [f'- "{escaped(line.text)}"' for line in lines])

    def scratchpad(self, pad: Scratchpad, in_view: Collection[str]) -> list[str]:
        """A priority is repeated once the message that set it has left the history."""
        priorities = [line for line in pad.focus if line.id not in in_view]
        return [
            *(self("priority", text=escaped(line.text)) for line in priorities),
            *(self("jotted", text=escaped(line.text)) for line in pad.scratchpad),
        ]

    def perception(self, percept: Percept, *, bare: bool) -> list[str]:
        """Only what the message does not make plain."""
        notes = []
        # The feeling in a bare question is as often its subject's as the user's.
        if percept.charge >= NOTABLE_CHARGE and percept.emotion != "neutral" and not bare:
            notes.append(self("feeling", emotion=percept.emotion))
        if percept.driving_question:
            notes += [
                self("time_reference", phrase=one_line(span.phrase), date=self.date(span.start))
                for span in percept.times[:2]
                if span.end - span.start <= DAY
            ]
        return list(filter(None, notes))

    def density(
        self, percept: Percept, focus: Focus, *, recalled: int, rich: bool, knows_them: bool
    ) -> list[str]:
        """The density dial, and what to do when memory is silent.

        `rich` is whether much was found for this message, and `knows_them` whether the prompt
        opens with what is known of the user.
        """
        knows_them &= self._takes_asides
        notes = []
        if percept.personal:
            notes.append(self("answer_from_memory" if recalled else "nothing_recalled"))
        if focus.mode == "spotlight":
            return [*notes, *self._for_a_heavy_moment(percept, focus, recalled)]
        if focus.wide and recalled > 1:
            return [*notes, self("connect")]
        wants_all = percept.wants_all and recalled > 1
        notes += [self("complete")] if wants_all else []
        is_plain = percept.kind == "pleasantry" or focus.wide
        if (knows_them and not is_plain) or (rich and not (wants_all or focus.wide)):
            notes.append(self("weave"))
        return notes

    def _for_a_heavy_moment(self, percept: Percept, focus: Focus, recalled: int) -> list[str]:
        """A question about the user's life needs its evidence, however heavy it is."""
        tone = self("gently" if percept.kind == "request" else "spotlight")
        if not (focus.asked and recalled > 1):
            return [tone]
        if self._takes_asides:
            return [self("recall_gently")]
        return [tone, *([self("recall_gently")] if focus.wide else [])]

    def asked_before(self, count: int) -> str:
        return self("asked_before", times={1: "once", 2: "twice"}.get(count, f"{count} times"))

    def fenced(self, part: str, lines: Sequence[str]) -> str:
        return self(part, lines="\n".join(lines)) if lines else ""

    def date(self, moment: datetime) -> str:
        return self.words.date(moment)
