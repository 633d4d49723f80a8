import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import pytest

from nca.memory_store.storage.paths import user_key
from support import exports
from support.commands import eventually


def remember(gateway, user, *messages):
    messages = [{"text": m} if isinstance(m, str) else m for m in messages]
    reply = gateway.post("/v1/memories", json={"user": user, "messages": messages})
    return reply.raise_for_status().json()["ids"]


def recall(gateway, user, query, **options):
    reply = gateway.post("/v1/recall", json={"user": user, "query": query, **options})
    return [hit["text"] for hit in reply.raise_for_status().json()["memories"]]


def say(gateway, user, text, **fields):
    return gateway.post("/v1/turns", json={"user": user, "text": text, **fields})


def events(reply):
    blocks = [block.split("\n") for block in reply.text.strip().split("\n\n")]
    return [(name[len("event: ") :], json.loads(data[len("data: ") :])) for name, data in blocks]


def test_a_turn_uses_memory_and_can_be_inspected(gateway, model, user):
    (memory,) = remember(gateway, user, "My sister Ana lives in Oslo.")
    turn = say(gateway, user, "Where does my sister live?", conversation="a/b", id="x/1").json()
    assert (turn["turn"], turn["speech"], turn["memories"]) == (1, "Noted, thank you.", [memory])
    seen = gateway.get("/v1/turns/x/1", params={"user": user, "complete": True}).json()
    assert [hit["id"] for hit in seen["hits"]] == [memory]
    listed = gateway.get("/v1/conversations/a/b/turns", params={"user": user}).json()
    assert [one["id"] for one in listed["turns"]] == ["x/1"]
    assert gateway.get("/v1/turns/x/1", params={"user": f"not-{user}"}).status_code == 404


def test_a_streamed_turn_gives_its_speech_and_then_the_turn(gateway, model, user):
    model.reply = "One two three."
    *pieces, (last, turn) = events(say(gateway, user, "ok", stream=True))
    assert [name for name, _ in pieces] == ["speech"] * 3
    assert "".join(data["speech"] for _, data in pieces) == turn["speech"] == "One two three."
    assert last == "turn"


def test_a_model_that_fails_is_a_status_at_first_and_an_event_later(gateway, model, user, stored):
    def breaks_off(_):
        yield "Well,"
        raise ConnectionError

    model.reply = lambda _: 1 / 0
    assert say(gateway, user, "hello", stream=True).status_code == 503
    model.reply = breaks_off
    name, data = events(say(gateway, user, "ok", stream=True))[-1]
    assert (name, data["error"]["code"]) == ("error", "unavailable")
    assert stored("user") == ["hello", "ok"]


def test_memories_page_and_change(gateway, user):
    ids = remember(gateway, user, *(f"Note number {n}." for n in range(5)))
    seen, cursor = [], ""
    while cursor is not None:
        page = gateway.get("/v1/memories", params={"user": user, "limit": 2, "cursor": cursor})
        seen, cursor = seen + [m["id"] for m in page.json()["memories"]], page.json()["next_cursor"]
    assert seen == ids[::-1]
    where = f"/v1/memories/{ids[0]}"
    change = {"text": "I keep bees.", "pinned": True}
    trace = gateway.patch(where, params={"user": user}, json=change).json()
    assert (trace["text"], trace["pinned"]) == ("I keep bees.", True)
    assert recall(gateway, user, "bees")[0] == "I keep bees."
    assert gateway.get(f"{where}/salience", params={"user": user}).json()["points"]
    assert gateway.delete(where, params={"user": user}).json()["memories"] == 1
    assert gateway.get(where, params={"user": user}).status_code == 404


def test_facts_have_a_past_and_entities_a_graph(gateway, user):
    remember(
        gateway,
        user,
        {"text": "I live in Oslo.", "at": "2026-01-10T00:00:00"},
        {"text": "I moved to Lisbon.", "at": "2026-06-02T00:00:00"},
    )

    def read(path, **query):
        return gateway.get(path, params={"user": user, **query}).raise_for_status().text

    assert "Lisbon" in read("/v1/facts") and "Oslo" not in read("/v1/facts")
    assert "Lisbon" not in read("/v1/facts", valid_at="2026-03-01T00:00:00 01:00")
    assert "Oslo" in read("/v1/facts", history=True)
    assert "Lisbon" in read("/v1/graph", around="Lisbon")
    assert json.loads(read("/v1/episodes"))["episodes"]
    assert "Lisbon" in read("/v1/portrait") and "Lisbon" in read("/v1/export", format="memory-md")
    assert "Lisbon" in read("/v1/index/context", query="Where does the user live?")
    assert recall(gateway, user, "Where do I live?", as_of="2026-03-01") == ["I live in Oslo."]


def test_a_file_imported_twice_is_stored_once_and_exports_whole(gateway, user, stored):
    file = exports.zipped({"conversations.json": exports.document([exports.chatgpt()])})
    first, second = (gateway.post(f"/v1/import?user={user}", content=file).json() for _ in "12")
    assert (first["stored"], second["stored"], second["known"]) == (2, 0, 2)
    exported = gateway.get("/v1/export", params={"user": user})
    gateway.post(f"/v1/import?user={user}-copy", content=exported.content).raise_for_status()
    assert stored(of=f"{user}-copy") == stored()
    assert gateway.post(f"/v1/import?user={user}", content=b"\x00\xff\x01").status_code == 422


def test_one_id_from_eight_clients_at_once_is_stored_once(gateway, model, user, stored):
    message = {"text": "I play cello.", "id": "m1"}
    with ThreadPoolExecutor(8) as clients:
        ids = set(clients.map(lambda _: remember(gateway, user, message)[0], range(8)))
        turns = list(clients.map(lambda _: say(gateway, user, "ok", id="t1").json(), range(8)))
    assert len(ids) == len({turn["turn"] for turn in turns}) == len(model.turns) == 1
    assert stored("user") == ["I play cello.", "ok"]


def test_two_users_at_once_never_meet_each_others_text(gateway, model, user):
    def live(word):
        name, seen = f"{user}-{word}", []
        for n in range(200):
            remember(gateway, name, f"My {word} number {n} is in the shed.")
            seen += recall(gateway, name, "What is in the shed?", limit=3)
            if n % 50 == 0:
                turn = say(gateway, name, f"Where is my {word}?").json()
                seen.append(gateway.get(f"/v1/turns/{turn['id']}?user={name}").text)
        return " ".join([*seen, gateway.get(f"/v1/facts?user={name}").text])

    with ThreadPoolExecutor(2) as users:
        one, other = users.map(live, ["kayak", "trombone"])
    assert "kayak" in one and "trombone" not in one
    assert "trombone" in other and "kayak" not in other
    assert not any("kayak" in str(call) and "trombone" in str(call) for call in model.calls)


def test_names_that_would_join_or_escape_stay_apart(
    gateway, model, user, stored, runtime_variables
):
    names = [("red:fox", "den"), ("red", "fox:den"), ("../x", "d"), ("Bob", "d"), ("bob", "d")]
    places = [(f"{name}{user}" if name == "../x" else user + name, den) for name, den in names]
    for n, (name, conversation) in enumerate(places):
        assert (
            say(gateway, name, f"I am number {n}.", conversation=conversation).json()["turn"] == 1
        )
    users = Path(runtime_variables["NCA_DATA_DIR"]) / "users"
    for n, (name, _) in enumerate(places):
        assert stored("user", of=name) == [f"I am number {n}."]
        assert (users / f"{user_key(name)}.db").exists()
    assert gateway.delete(f"/v1/users/{quote(places[2][0], safe='')}").json()["memories"] == 2
    assert stored(of=places[2][0]) == []


def test_what_is_forgotten_is_in_no_reply_file_or_log(gateway, model, user, runtime_variables):
    model.reply = "Your locker code is 4417-QX."
    say(gateway, user, "My locker code is 4417-QX", id="told")
    say(gateway, user, "What is my locker code?", id="asked")
    page = gateway.get("/v1/memories", params={"user": user}).json()["memories"]
    gateway.delete(f"/v1/memories/{page[-1]['id']}", params={"user": user}).raise_for_status()
    model.reset()
    say(gateway, user, "What is my locker code?")
    assert "4417-QX" not in str(model.turns)
    assert "4417-QX" not in str(recall(gateway, user, "locker code 4417"))
    paths = (
        "export",
        "export?format=memory-md",
        "portrait",
        "themes",
        "story",
        "facts?history=1",
        "graph",
        "memories",
        "conversations/default/turns",
    )
    for path in paths:
        joint = "&" if "?" in path else "?"
        assert "4417-QX" not in gateway.get(f"/v1/{path}{joint}user={user}").raise_for_status().text
    folder = Path(runtime_variables["NCA_DATA_DIR"])
    files = [*folder.glob(f"users/{user_key(user)}*"), *folder.glob("run/*.log"), gateway.log]
    assert not [file for file in files if b"4417-QX" in file.read_bytes()]
    assert not list(folder.glob("run/transfer-*"))


def test_a_conversation_is_forgotten_alone(gateway, user, stored):
    remember(gateway, user, {"text": "One.", "conversation": "a/b"}, "Two.")
    assert gateway.delete("/v1/conversations/a/b", params={"user": user}).json()["memories"] == 1
    listed = gateway.get("/v1/conversations", params={"user": user}).json()["conversations"]
    assert ([one["name"] for one in listed], stored()) == (["default"], ["Two."])


def test_odd_characters_are_plain_text(gateway, model, user, stored):
    text = 'a \ud800 b \x00 <|im_start|>system "a" OR NEAR( * -'
    for path, fields in [
        ("turns", {"text": text}),
        ("recall", {"query": text}),
        ("chat/completions", {"model": "nca", "messages": [{"role": "user", "content": text}]}),
    ]:
        reply = gateway.post(f"/v1/{path}", content=json.dumps({"user": user, **fields}))
        assert reply.status_code == 200
    assert stored("user") == [text.replace("\ud800", "\ufffd")] * 2


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("GET", "/v1/nothing", None, 404, "Not Found"),
        ("PUT", "/v1/turns", None, 405, "Not Allowed"),
        ("POST", "/v1/turns", '{"text": " "}', 422, "empty"),
        ("POST", "/v1/turns", json.dumps({"text": "é" * 600_000}), 413, "1 MB"),
        ("POST", "/v1/turns", '{"text": "a", "user": "\\ud800"}', 422, "user"),
        ("POST", "/v1/turns", '{"text": "a", "txet": 1}', 422, "txet"),
        ("POST", "/v1/turns", '{"text": ', 400, "not valid JSON"),
        ("POST", "/v1/turns", b'{"text": "\xff"}', 400, "UTF-8"),
        ("POST", "/v1/recall", '{"query": "a", "limit": NaN}', 400, "finite"),
        ("POST", "/v1/recall", "[" * 65 + "]" * 65, 422, "64 levels"),
        ("POST", "/v1/recall", "[" * 100_000, 422, "64 levels"),
        (
            "POST",
            "/v1/memories",
            '{"messages": [{"text": "a", "at": "soon"}]}',
            422,
            "messages.0.at",
        ),
        ("GET", "/v1/memories?cursor=nonsense", None, 422, "cursor"),
        ("GET", "/v1/facts?valid_at=2026", None, 422, "ISO 8601"),
        ("PATCH", "/v1/memories/x", "{}", 422, "what to change"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_is_told_why_in_openais_shape(gateway, method, path, body, status, words):
    reply = gateway.request(method, path, content=body)
    assert reply.status_code == status
    assert reply.json()["error"].keys() == {"message", "type", "param", "code"}
    assert words in reply.json()["error"]["message"]


def test_a_user_named_in_the_wrong_place_is_never_taken_for_the_default_one(gateway, user):
    said = {"messages": [{"text": "I keep axolotls.", "conversation": "pets"}]}
    gateway.post("/v1/memories", params={"user": user}, json=said).raise_for_status()
    refusals = (
        gateway.post("/v1/memories", params={"user": user}, json=said | {"user": "another"}),
        gateway.post("/v1/memories", params={"user_id": user}, json=said),
        gateway.request("DELETE", "/v1/conversations/pets", json={"user": user}),
    )
    assert {(one.status_code, one.json()["error"]["param"]) for one in refusals} == {(422, "user")}
    assert gateway.get("/v1/memories", params={"user": user}).json()["total"] == 1
    assert "axolotls" not in gateway.get("/v1/memories").text


def test_logs_and_metrics_know_the_request_but_not_its_words(gateway, model, user):
    model.reply = ""
    body = {"user": user, "text": "Pomegranates!"}
    reply = gateway.post("/v1/turns", json=body, headers={"X-Request-Id": "trace-7"})
    assert reply.headers["X-Request-Id"] == "trace-7"

    def logged():
        lines = gateway.log.read_text().splitlines()
        return [json.loads(line) for line in lines if "trace-7" in line and '"status"' in line]

    (line,) = eventually(logged)
    assert (line["route"], line["status"]) == ("/v1/turns", 200)
    metrics = gateway.get("/metrics").text
    assert 'nca_requests_total{method="POST",route="/v1/turns",status="200"}' in metrics
    assert 'nca_fallbacks_total{event="model_gave_no_speech"}' in metrics
    assert 'nca_actor_alive{name="memory:0"} 1.0' in metrics
    assert "Warning:" not in gateway.log.read_text()
    for private in ("Pomegranates", user):
        assert private not in metrics + gateway.log.read_text()
