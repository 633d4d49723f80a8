import os
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from nca.memory_store import MemoryStore, Message
from nca.memory_store.storage.paths import memory_file, user_key
from support.commands import eventually


@pytest.fixture
def file(runtime_variables, user):
    return memory_file(Path(runtime_variables["NCA_DATA_DIR"]), user_key(user))


def pid_of(gateway, name):
    def alive():
        return {
            a["name"]: a["pid"] for a in gateway.get("/v1/status").json()["actors"] if a["alive"]
        }

    return eventually(lambda: alive().get(name))


def test_reading_about_a_stranger_leaves_no_file(gateway, user, file):
    routes = "memories facts conversations export index/stats graph episodes portrait themes story"
    for route in routes.split():
        assert gateway.get(f"/v1/{route}", params={"user": user}).status_code == 200, route
    assert gateway.post("/v1/recall", json={"user": user, "query": "bees"}).json()["memories"] == []
    assert gateway.get("/v1/turns/1", params={"user": user}).status_code == 404
    assert not file.exists()
    gateway.post("/v1/memories", json={"user": user, "messages": [{"text": "I keep bees."}]})
    assert gateway.post("/v1/recall", json={"user": user, "query": "bees"}).json()["memories"]
    assert gateway.get("/v1/memories", params={"user": f"not {user}"}).json()["total"] == 0


def test_a_write_with_no_id_waits_for_a_restarting_shard_and_is_stored_once(gateway, user, stored):
    os.kill(pid_of(gateway, "memory:0"), signal.SIGKILL)
    reply = gateway.post("/v1/memories", json={"user": user, "messages": [{"text": "I row."}]})
    assert reply.status_code == 200, reply.text
    assert stored() == ["I row."]


def test_a_chat_completion_waits_for_a_restarting_shard_and_is_stored_once(gateway, user, stored):
    os.kill(pid_of(gateway, "memory:0"), signal.SIGKILL)
    messages = [{"role": "user", "content": "I row."}]
    reply = gateway.post(
        "/v1/chat/completions", json={"model": "nca", "user": user, "messages": messages}
    )
    assert reply.status_code == 200, reply.text
    assert stored().count("I row.") == 1


def test_a_file_that_is_emptied_while_open_is_reported_and_can_be_erased(
    gateway, user, file, stored
):
    def remember(text):
        return gateway.post("/v1/memories", json={"user": user, "messages": [{"text": text}]})

    remember("I keep bees.")
    file.write_bytes(b"")
    for reply in (gateway.get("/v1/memories", params={"user": user}), remember("I sing.")):
        assert (reply.status_code, "damaged" in reply.text) == (507, True)
    assert gateway.delete(f"/v1/users/{user}").is_success
    assert not any(b"bees" in path.read_bytes() for path in file.parent.glob(f"{file.name}*"))
    assert remember("I row.").is_success
    assert stored() == ["I row."]


def from_a_newer_release(file):
    with closing(sqlite3.connect(file)) as sql:
        sql.execute("PRAGMA user_version = 999")


def cut_short(file):
    file.write_bytes(file.read_bytes()[:6000])


@pytest.mark.parametrize(
    ("spoil", "cause"), [(from_a_newer_release, "newer NCA"), (cut_short, "damaged")]
)
def test_a_store_that_cannot_be_opened_is_named_and_untouched_and_others_go_on(
    gateway, model, user, file, tmp_path, spoil, cause
):
    with MemoryStore.open(draft := tmp_path / "m.db") as memory:
        memory.remember([Message(text="I keep bees.")])
    spoil(draft)
    file.parent.mkdir(exist_ok=True)
    draft.rename(file)
    before = file.read_bytes()
    try:
        for reply in (
            gateway.post("/v1/turns", json={"user": user, "text": "Hello."}),
            gateway.get("/v1/memories", params={"user": user}),
        ):
            message = reply.json()["error"]["message"]
            assert (reply.status_code, cause in message, file.name in message) == (507, True, True)
        assert gateway.post("/v1/turns", json={"user": f"not {user}", "text": "Hi."}).is_success
        assert gateway.get("/health").is_success
        assert file.read_bytes() == before
    finally:
        file.unlink()
