import asyncio
import json
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import pytest
from starlette.datastructures import Headers

from nca.memory_store.errors import NcaError
from nca.memory_store.storage.keys import Keys
from nca.runtime.gateway.access.identity import Access
from nca.runtime.settings import Settings
from support.commands import call_nca
from support.gateway import served


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


@pytest.fixture
def key(runtime_variables, user):
    keys = Keys(Path(runtime_variables["NCA_DATA_DIR"]))
    made, secret = keys.create(user)
    yield bearer(secret)
    keys.revoke(made.id)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "evil.example"}, 403),
        ({"Host": "host.docker.internal:8000"}, 403),
        ({"X-Forwarded-For": "192.0.2.1"}, 401),
        ({"Host": "localhost.evil.example"}, 403),
        ({"Host": "evil.example", "Origin": "http://evil.example"}, 403),
        ({"Origin": "https://evil.example"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "[::1]:80", "Origin": "http://localhost:80"}, 200),
        ({"Authorization": "Bearer a-placeholder"}, 200),
    ],
)
def test_loopback_needs_no_key_and_refuses_other_sites(gateway, headers, status):
    assert gateway.get("/v1/models", headers=headers).status_code == status


def test_a_key_works_as_soon_as_it_is_made_and_until_it_is_revoked(
    strict_gateway, gateway, runtime_variables, user
):
    secret = call_nca("keys", "create", "--user", user, **runtime_variables).stdout.strip()
    assert strict_gateway.get("/v1/models", headers=bearer(secret)).status_code == 200
    listed = call_nca("keys", "list", "--json", **runtime_variables).stdout
    (made,) = json.loads(listed)["keys"]
    assert made["user"] == user
    assert secret not in listed + Path(runtime_variables["NCA_DATA_DIR"], "keys.json").read_text()
    assert call_nca("keys", "revoke", made["id"], **runtime_variables).returncode == 0
    for server in (strict_gateway, gateway):
        assert server.get("/v1/models", headers=bearer(secret)).status_code == 401


def test_a_user_key_reaches_its_user_whatever_the_request_says(
    gateway, strict_gateway, model, key, user
):
    def stored(of):
        page = strict_gateway.get("/v1/memories", params={"user": of}).json()
        return [m["text"] for m in page["memories"][::-1] if m["role"] == "user"]

    other = f"{user}-other"
    secret = {"user": other, "messages": [{"text": "The safe is behind the clock."}]}
    (theirs,) = strict_gateway.post("/v1/memories", json=secret).json()["ids"]
    chat = {"model": "nca", "user": other, "messages": [{"role": "user", "content": "Two."}]}
    gateway.post("/v1/turns", json={"user": other, "text": "One."}, headers=key)
    gateway.post("/v1/chat/completions", json=chat, headers=key | {"X-OpenWebUI-User-Id": other})
    gateway.post(f"/v1/import?user={other}", content='{"text": "Three."}', headers=key)
    assert stored(user) == ["One.", "Two.", "Three."]
    replies = [
        gateway.post("/v1/recall", json={"user": other, "query": "the safe"}, headers=key),
        gateway.get(f"/v1/export?user={other}", headers=key),
        gateway.delete(f"/v1/memories/{theirs}?user={other}", headers=key),
        gateway.delete(f"/v1/users/{other}", headers=key),
        gateway.get("/metrics", headers=key),
    ]
    assert [reply.status_code for reply in replies] == [200, 200, 404, 403, 403]
    assert not any("behind" in reply.text for reply in replies)
    assert stored(of=other) == ["The safe is behind the clock."]


def test_once_there_is_a_key_every_request_needs_one(gateway, key):
    for headers in ({}, bearer("mistyped")):
        for path in ("/v1/models", "/v1/memories", "/v1/export", "/metrics", "/mcp"):
            assert gateway.get(path, headers=headers).status_code == 401
    assert gateway.get("/v1/models", headers=key).status_code == 200
    assert gateway.get("/").status_code == 200


def test_a_container_gets_in_with_a_key_and_only_so(gateway, key):
    host = {"Host": "host.docker.internal:8000"}
    assert gateway.get("/v1/models", headers=host | key).status_code == 200
    assert gateway.get("/v1/models", headers=host).status_code == 401


def test_with_an_operator_key_set_only_health_and_the_page_are_open(strict_gateway):
    def status(path):
        return strict_gateway.get(path, headers={"Authorization": ""}).status_code

    assert {status(path) for path in ("/health", "/", "/docs", "/openapi.json")} == {200}
    assert {status(path) for path in ("/v1/status", "/v1/memories", "/metrics", "/mcp")} == {401}
    assert strict_gateway.get("/v1/status").status_code == 200


def test_beyond_loopback_any_host_will_do_and_revoking_the_last_key_opens_nothing(tmp_path):
    key, secret = Keys(tmp_path).create("ana")
    access = Access(Settings(data_dir=tmp_path), "0.0.0.0")

    def identify(headers):
        return asyncio.run(access.identify({"headers": Headers(headers).raw}))

    access.check_site(Headers({"Host": "nca.example", "Origin": "https://nca.example"}))
    assert identify(bearer(secret)).user_for("bob") == "ana"
    Keys(tmp_path).revoke(key.id)
    with pytest.raises(NcaError, match="key is needed"):
        identify({})


def test_a_named_host_and_origin_are_let_in(strict_gateway):
    origin = {"Origin": "http://localhost:3000", "Host": "nca.test:8000"}
    reply = strict_gateway.get("/v1/models", headers=origin)
    assert (reply.status_code, reply.headers["Access-Control-Allow-Origin"]) == (
        200,
        origin["Origin"],
    )


def test_a_body_or_batch_past_its_limit_is_refused_whole(strict_gateway, user, stored):
    post = strict_gateway.post
    replies = [
        post("/v1/memories", json={"user": user, "messages": [{"text": "a"}] * 4}),
        post("/v1/turns", json={"user": user, "text": "a" * 20_000}),
        post("/v1/turns", content=iter([b" " * 15_000] * 2)),
        post(f"/v1/import?user={user}", content=iter([b'{"text": "a"}\n' * 1000] * 3)),
    ]
    assert [reply.status_code for reply in replies] == [413] * 4
    assert stored() == []


def test_a_key_that_asks_too_fast_is_told_when_to_come_back(strict_gateway, key):
    replies = [strict_gateway.get("/v1/models", headers=key) for _ in range(70)]
    assert {reply.status_code for reply in replies[:60]} == {200}
    assert replies[-1].status_code == 429
    assert 1 <= int(replies[-1].headers["Retry-After"]) <= 10
    assert strict_gateway.get("/v1/models").status_code == 200


def test_overload_is_refused_at_once_and_stores_nothing(strict_gateway, model, user, stored):
    release = threading.Event()
    model.reply = lambda _: release.wait(60) and "Done."

    def say(n):
        return strict_gateway.post("/v1/turns", json={"user": user, "conversation": n, "text": n})

    with ThreadPoolExecutor(5) as clients:
        answers = as_completed(clients.submit(say, n) for n in "abcde")
        refused = [next(answers).result() for _ in range(3)]
        release.set()
        assert [answer.result().status_code for answer in answers] == [200, 200]
    assert {(reply.status_code, reply.headers["Retry-After"]) for reply in refused} == {(429, "2")}
    assert len(stored("user")) == 2


def test_it_will_not_start_on_a_taken_port_or_in_the_open_without_keys(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = call_nca("serve", "--port", taken.getsockname()[1], "--data-dir", tmp_path)
    exposed = call_nca("serve", "--host", "0.0.0.0", "--port", 0, "--data-dir", tmp_path)
    assert busy.returncode == exposed.returncode == 1
    assert "in use" in busy.stderr and "nca keys create" in exposed.stderr
    assert not (tmp_path / "run").exists()


def test_a_signal_ends_it_cleanly_in_the_middle_of_a_turn(
    mind, model, runtime_variables, tmp_path, user, stored
):
    asked, release = threading.Event(), threading.Event()
    model.reply = lambda _: asked.set() or (release.wait(60) and "Late.")
    with served(tmp_path / "log", **runtime_variables) as http, ThreadPoolExecutor(1) as client:
        reply = client.submit(http.post, "/v1/turns", json={"user": user, "text": "ok"})
        assert asked.wait(60)
        http.process.send_signal(signal.SIGTERM)
        assert http.process.wait(60) == 0
        release.set()
        assert reply.result().json()["error"]["code"] == "shutting_down"
    assert "Traceback" not in http.log.read_text()
    assert stored() == ["ok"]
