"""Each part of a turn's prompt, put into words."""

from collections.abc import Collection, Sequence
from datetime import datetime, tzinfo

from nca.configs import wording
from nca.memory_store.clock import DAY, in_zone
from nca.memory_store.language.excerpts import clipped, one_line
from nca.memory_store.records import Hit, LoggedMessage
from nca.memory_store.working.items import Jotting, Pad
from nca.runtime.loop.focus import Focus
from nca.runtime.loop.quoting import dated
from nca.subminds.contract import Percept

NOTABLE_CHARGE = 0.4
EARLIER_ANSWER_CHARACTERS = 300


class Phrasing:
    def __init__(self, *, embedded: bool, zone: tzinfo) -> None:
        self._embedded = embedded
        self._zone = zone

    def __call__(self, part: str, **values: object) -> str:
        return wording("turn_embedded" if self._embedded else "turn", part, **values)

    def system(self, persona: str | None, portrait: Sequence[str], now: datetime) -> str:
        """The least changeable first, so that the prefix cache holds."""
        parts = [
            persona or self("persona"),
            self("ground_rules"),
            self("portrait", portrait="\n".join(map(one_line, portrait))) if portrait else "",
            self("today", date=f"{in_zone(now, self._zone):%A}, {self.date(now)}"),
        ]
        return "\n\n".join(filter(None, parts))

    def memory(self, hit: Hit, reasoning: str | None = None, *, with_dates: bool = False) -> str:
        text = dated(hit) if with_dates else hit.passage
        said = {"date": self.date(hit.at), "text": one_line(text)}
        if hit.role == "tool":
            return self("tool_memory", tool=one_line(hit.speaker or "a tool"), **said)
        if hit.role == "user":
            return self("memory", speaker=one_line(hit.speaker or self("unnamed_user")), **said)
        if reasoning and not self._embedded:
            return f"{self('own_memory', **said)} {self('own_reasoning', text=one_line(reasoning))}"
        return self("own_memory", **said)

    def earlier_answer(self, answer: LoggedMessage) -> str:
        text = one_line(clipped(answer.text, EARLIER_ANSWER_CHARACTERS))
        return self("earlier_answer", date=self.date(answer.at), text=text)

    def summary(self, lines: Sequence[Jotting]) -> str:
        return self.fenced("summary", [f'- "{one_line(line.text)}"' for line in lines])

    def pad(self, pad: Pad, in_view: Collection[str]) -> list[str]:
        """A priority is repeated once the message that set it has left the history."""
        priorities = [line for line in pad.focus if line.id not in in_view]
        return [
            *(self("priority", text=one_line(line.text)) for line in priorities),
            *(self("jotted", text=one_line(line.text)) for line in pad.scratchpad),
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
                if span.end - span.start <= DAY and not self._embedded
            ]
        return notes

    def density(self, percept: Percept, focus: Focus, *, recalled: int, rich: bool) -> list[str]:
        """The density dial, and what to do when memory is silent."""
        notes = []
        if percept.personal:
            notes.append(self("answer_from_memory" if recalled else "nothing_recalled"))
        if focus.mode == "spotlight":
            notes.append(self("spotlight"))
        elif percept.wants_all and recalled > 1 and not focus.wide:
            notes.append(self("complete"))
        elif rich and not focus.wide:
            notes.append(self("weave"))
        if focus.wide and recalled > 1:
            notes.append(self("recall_gently" if focus.mode == "spotlight" else "connect"))
        return notes

    def asked_before(self, count: int) -> str:
        return self("asked_before", times={1: "once", 2: "twice"}.get(count, f"{count} times"))

    def fenced(self, part: str, lines: Sequence[str]) -> str:
        return self(part, lines="\n".join(lines)) if lines else ""

    def date(self, moment: datetime) -> str:
        local = in_zone(moment, self._zone)
        return f"{local.day} {local:%B %Y}"
