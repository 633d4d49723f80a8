import pytest

from nca.memory_store import Message
from nca.memory_store.errors import ConflictError, NotFoundError
from nca.memory_store.transfer.importing import BATCH_RECORDS
from support.exports import chatgpt, claude, document, exported, jsonl, listed, load, mem0
from support.fixtures import FIXTURES

FILES = {
    "chatgpt": document([chatgpt()]),
    "claude": document([claude()]),
    "mem0": document(mem0()),
    "messages": jsonl({"text": "My locker code is 9021."}, {"text": "I keep newts.", "id": "n"}),
    "nca": (FIXTURES / "format-6.jsonl").read_bytes(),
    "memory-md": (FIXTURES / "format-6.md").read_bytes(),
}


@pytest.mark.parametrize("data", FILES.values(), ids=FILES)
def test_an_undo_leaves_what_was_there_and_the_file_can_be_imported_again(memory, data):
    memory.remember([Message(text="I keep newts.", id="n")])
    before = exported(memory)
    report = load(memory, data)
    assert [(one.id, one.messages) for one in memory.imports()] == [(report.id, report.stored)]
    assert memory.forget_import(report.id).memories == report.stored > 0
    assert exported(memory) == before
    assert memory.imports() == []
    again = load(memory, data)
    assert (again.stored, again.skipped) == (report.stored, report.skipped)
    with pytest.raises(NotFoundError, match="No import"):
        memory.forget_import(report.id)


def test_an_undo_wipes_the_bytes(memory, tmp_path):
    memory.forget_import(load(memory, FILES["messages"]).id)
    memory.close()
    assert b"locker" not in b"".join(file.read_bytes() for file in (tmp_path / "ana").iterdir())


def test_what_was_said_during_and_after_an_import_stays(memory):
    def say(*_):
        memory.remember([Message(text="It is 9021.", role="assistant")])

    report = load(memory, jsonl(*[{"text": "It is 9021."}] * (BATCH_RECORDS + 1)), progress=say)
    memory.forget_import(report.id)
    assert listed(memory) == ["It is 9021."] * 3


def test_an_undo_does_not_lift_what_the_user_forgot(memory):
    report = load(memory, FILES["messages"])
    memory.forget(memory.recall("locker code")[0].id)
    memory.forget_import(report.id)
    load(memory, FILES["messages"])
    assert listed(memory) == ["I keep newts."]


def test_an_undone_correction_gives_the_old_line_back(memory):
    load(memory, b"# Memory\n- The user lives in Porto.\n")
    before = memory.portrait()
    report = load(memory, exported(memory, "memory-md").replace(b"Porto", b"Braga"))
    assert "Porto" not in memory.portrait()
    memory.forget_import(report.id)
    assert memory.portrait() == before
    assert listed(memory) == ["The user lives in Porto."]


def test_an_undo_stops_a_running_import(memory):
    data = jsonl(*({"text": f"Note {n}"} for n in range(BATCH_RECORDS + 1)))
    with pytest.raises(ConflictError, match="stopped"):
        load(memory, data, progress=lambda *_: memory.forget_import(memory.imports()[0].id))
    assert listed(memory) == []


@pytest.mark.parametrize(
    "line", [b"", b"- The user lives in Braga.\n"], ids=["deleted", "replaced"]
)
def test_undoing_an_edited_memory_md_restores_its_facts(memory, line):
    memory.remember([Message(text="I live in Porto."), Message(text="My name is Ana.")])
    before, lines = memory.facts(), exported(memory, "memory-md").splitlines(keepends=True)
    report = load(memory, b"".join(line if b"lives in Porto" in one else one for one in lines))
    assert memory.facts() != before
    memory.forget_import(report.id)
    assert memory.facts() == before
