import ast
import asyncio
import subprocess
import sys
from importlib.resources import files

import pytest

from nca.memory_store import AsyncMemoryStore, MemoryStore, Message, NcaError
from nca.memory_store.awaited import on_threads
from nca.memory_store.operations import operation, operations_of
from nca.memory_store.store import OPERATIONS


class Counter:
    def __init__(self):
        self.count = 0

    @operation
    def add(self, amount):
        self.count += amount

    @operation(repeatable=True)
    def read(self):
        return self.count

    def reset(self):
        self.count = 0


class Counters:
    visits: Counter
    _hidden: Counter

    def __init__(self):
        self.visits, self._hidden = Counter(), Counter()


def test_operations_are_listed_by_path_with_whether_they_may_be_repeated():
    assert operations_of(Counters) == {"visits.add": False, "visits.read": True}
    assert operations_of(type("Subclass", (Counters,), {})) == operations_of(Counters)


def test_only_operations_can_be_called_by_name():
    async def story():
        counters = on_threads(Counters())
        await counters.visits.add(amount=2)
        for other in (counters.visits.reset, counters.visits, counters.visits.count.bit_length):
            with pytest.raises(NcaError, match="no operation 'visits"):
                await other()
        return await counters.visits.read()

    assert asyncio.run(story()) == 2


def test_only_messages_with_ids_are_stored_again_after_a_crash():
    may_repeat = OPERATIONS.repeatable["remember"]
    assert may_repeat([Message(text="Hello.", id="a")], conversation="c")
    assert not may_repeat([Message(text="Hello.", id="a"), Message(text="Again.")])
    assert not may_repeat("Hello.")


def test_callers_have_the_signature_of_every_operation_and_group():
    stub = ast.parse(files("nca.memory_store").joinpath("memory.pyi").read_text())
    (memory,) = [node for node in stub.body if getattr(node, "name", "") == "Memory"]
    declared = {ast.unparse(line).replace(":", " ").split()[0] for line in memory.body}
    assert declared == {name.partition(".")[0] for name in OPERATIONS.repeatable}


def test_an_awaited_store_has_no_attribute_that_the_store_lacks(tmp_path):
    with MemoryStore.open(tmp_path / "ana.db") as store:
        assert not hasattr(AsyncMemoryStore(store), "remembre")


def test_a_caller_does_not_load_the_store():
    code = (
        "import sys, nca.memory_store.memory, nca.memory_store.awaited;"
        "sys.exit(bool({'numpy', 'nca.memory_store.store'} & sys.modules.keys()))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
