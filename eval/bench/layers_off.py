"""Takes the executive layers' work out of a turn, for one arm of the benchmark.

No setting does that: one that switches a layer off still reads its state. So each function is
replaced in the process that runs it, and a name that has gone is an error.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from unittest.mock import patch

from nca.memory_store.agent.records import RegulationState
from nca.memory_store.workspace.items import Scratchpad
from nca.runtime.cluster import names
from nca.runtime.executive.regulation.planning import Plan
from nca.runtime.loop.pruning import Pruned
from nca.runtime.models.chat import ChatMessage
from nca.subminds.contract import Percept

StandIns = Mapping[str, Callable[..., object]]


def _giving(value: object = None) -> Callable[..., object]:
    return lambda *_, **__: value


async def _nothing(*_: object) -> tuple[()]:
    return ()


async def _no_tools(*_: object) -> dict[str, object]:
    return {}


def _unplanned(_: object, __: object, percept: Percept, **___: object) -> Plan:
    """A deep turn deliberates in both arms, so that the model has the same work."""
    return Plan(arousal="full" if percept.depth == "deep" else "routine")


async def _unpruned(
    _: object, history: Sequence[ChatMessage], tail: Sequence[ChatMessage], fixed: int
) -> Pruned:
    return Pruned(tuple(history), tuple(tail), pressure=0)


_IN_THE_STORE: StandIns = {
    "memory_store.storage.log.check_room": _giving(),
    "memory_store.knowledge.intake.note_directives": _giving(),
    "memory_store.workspace.scratchpads.Scratchpads.note_priority": _giving(),
    "memory_store.workspace.scratchpads.Scratchpads.get": _giving(Scratchpad(id="none")),
    "memory_store.agent.activity.UserActivity.regulation_state": _giving(RegulationState()),
    "memory_store.agent.turns.answer_halt": _giving(),
    "memory_store.workspace.spending.TokenSpending.add": _giving(),
    "memory_store.agent.turns._as_previous": _giving(),
}
_IN_THE_LOOP: StandIns = {
    "runtime.executive.regulation.planning.Regulator.plan": _unplanned,
    "runtime.executive.regulation.planning.Regulator.notes": _giving([]),
    "runtime.executive.tools.toolbox.Toolbox.tools": _no_tools,
    "runtime.loop.pruning.Pruner.fit": _unpruned,
    "runtime.loop.prompt._summary": _giving(()),
    "runtime.loop.prompt.PromptBuilder._latest": _nothing,
    "runtime.loop.phrasing.Phrasing.scratchpad": _giving([]),
}
_in_the_loop, _in_the_store = ExitStack(), ExitStack()


def switch_in_the_loop(*, on: bool) -> None:
    _replace({} if on else _IN_THE_LOOP, _in_the_loop)


def switch_in_the_store(*, on: bool) -> None:
    _replace({} if on else _IN_THE_STORE, _in_the_store)


async def switch_in_the_memory_actor(namespace: str, *, on: bool) -> None:
    """Through Ray itself, since the actor runs only the store's operations."""
    import ray

    actor = ray.get_actor(names.shard(0), namespace)
    await actor.__ray_call__.remote(lambda _: switch_in_the_store(on=on))


def _replace(stand_ins: StandIns, replaced: ExitStack) -> None:
    replaced.close()
    for name, stand_in in stand_ins.items():
        replaced.enter_context(patch(f"nca.{name}", stand_in))
