"""The submind actors' work for one user, done in this process and waited for."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from nca import subminds
from nca.memory_store.knowledge.answers import UnreadableAnswerError
from nca.memory_store.knowledge.ask import Ask
from nca.memory_store.memory import Memory
from nca.runtime.loop.submind_view import SubmindView, finished_turn
from nca.subminds.checking import CallBudget, checked, unchecked
from nca.subminds.contract import Cue, Lead


class Studied(NamedTuple):
    leads: dict[str, Lead]
    cues: list[Cue]
    # Counted whether or not there is a model to take them.
    calls: int


class InlineSubminds:
    def __init__(self, names: Iterable[str], memory: Memory) -> None:
        self._budgets = {name: CallBudget() for name in names}
        self._memory = memory

    async def study(self, key: int, ask: Ask | None) -> Studied:
        finished = await finished_turn(self._memory, key)
        assert finished
        turn, _ = finished
        leads, cues, calls = {}, [], 0
        for name, budget in self._budgets.items():
            submind = subminds.load(name)
            lead = await submind.analyse(turn, SubmindView(self._memory, turn.message, name))
            found, is_granted = unchecked(lead), budget.grants(lead)
            calls += is_granted
            if lead:
                leads[name] = lead
            if lead and is_granted and ask:
                with suppress(UnreadableAnswerError):
                    found = await checked(submind, turn, lead, ask)
            if found:
                cues.append(Cue(**dict(found), submind=name, from_turn=turn.number))
        return Studied(leads, cues, calls)
