"""Open WebUI in a browser, with two accounts and a scripted model, as in docs/clients.md.

The quick suite does not collect this file. With `open-webui` and `chromium` on the PATH:

    uv run pytest -n 0 tests/real/check_open_webui.py
"""

import itertools
import os
import re
import shutil
import subprocess
from types import SimpleNamespace

import httpx2
import pytest
from huggingface_hub import snapshot_download
from playwright.sync_api import expect, sync_playwright

from support.commands import eventually, free_port, run_nca
from support.gateway import served
from support.rigs import whole

SECRET = "what-open-webui-signs-its-tokens-with"
PASSWORD = "a-password-for-this-check"
PATIENCE_MS = 60_000
BROWSER_OFFLINE = ["--disable-background-networking", "--disable-component-update"]
OFFLINE = {
    "OFFLINE_MODE": "true",
    "ANONYMIZED_TELEMETRY": "false",
    "DO_NOT_TRACK": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "ENABLE_OLLAMA_API": "false",
}
JOBS = {
    "concise title": '{"title": "Bees and things"}',
    "broad tags": '{"tags": ["General"]}',
    "search queries": '{"queries": ["lease"]}',
}
REPLIES = itertools.count(1)


@pytest.fixture(scope="module")
def nca(quiet_model_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nca")
    variables = {"NCA_DATA_DIR": str(folder / "data"), "NCA_MODEL_URL": quiet_model_server.url}
    key = run_nca("keys", "create", "--operator", **variables).stdout.strip()
    with served(folder / "log", NCA_GATEWAY__OPEN_WEBUI_SECRET=SECRET, **variables) as http:
        http.key, http.headers["Authorization"] = key, f"Bearer {key}"
        yield http


@pytest.fixture(scope="module")
def webui(nca, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("webui"), free_port()
    encoder = "sentence-transformers/all-MiniLM-L6-v2"
    files = ["*.json", "*.txt", "model.safetensors"]
    variables = OFFLINE | {
        "DATA_DIR": str(folder),
        "RAG_EMBEDDING_MODEL": snapshot_download(encoder, allow_patterns=files),
        "OPENAI_API_BASE_URL": f"{nca.url}/v1",
        "OPENAI_API_KEY": nca.key,
        "ENABLE_FORWARD_USER_INFO_HEADERS": "true",
        "FORWARD_USER_INFO_HEADER_JWT_SECRET": SECRET,
        "BYPASS_MODEL_ACCESS_CONTROL": "true",
    }
    command = ["open-webui", "serve", "--host", "127.0.0.1", "--port", str(port)]
    url, log = f"http://127.0.0.1:{port}", folder / "log"
    with log.open("w") as output, httpx2.Client(base_url=url, trust_env=False, timeout=60) as http:
        server = subprocess.Popen(
            command, env=os.environ | variables, cwd=folder, stdout=output, stderr=output
        )

        def is_up():
            assert server.poll() is None, log.read_text()
            try:
                return http.get("/health").is_success
            except httpx2.ConnectError:
                return False

        try:
            eventually(is_up, seconds=400)
            yield http
        finally:
            server.terminate()
            server.wait(60)


@pytest.fixture(scope="module")
def accounts(webui, nca):
    def details(name):
        return {"name": name, "email": f"{name}@example.com", "password": PASSWORD, "role": "user"}

    def bearer(account):
        return {"Authorization": f"Bearer {account['token']}"}

    admin = webui.post("/api/v1/auths/signup", json=details("ana")).json()
    other = webui.post("/api/v1/auths/add", json=details("ben"), headers=bearer(admin)).json()
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=BROWSER_OFFLINE
        )
        people = []
        for account in (admin, other):
            plain = {"ui": {"showChangelog": False, "regenerateMenu": False}}
            webui.post("/api/v1/users/user/settings/update", json=plain, headers=bearer(account))
            page = browser.new_context(base_url=str(webui.base_url), locale="en-US").new_page()
            page.set_default_timeout(PATIENCE_MS)
            page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
            page.goto("/auth")
            page.locator("input[type=email]").fill(account["email"])
            page.locator("input[type=password]").fill(PASSWORD)
            page.locator("button[type=submit]").click()
            page.locator("#chat-input").wait_for()
            people.append(SimpleNamespace(page=page, id=account["id"]))
        yield people


@pytest.fixture
def ana(accounts, nca, model, tmp_path):
    """Both memories begin empty. A picture of the page is left in the test's folder."""

    def reply(body):
        asked = body["messages"][-1]["content"]
        if "tools" in body or not asked.startswith("### Task:"):
            return f"Reply {next(REPLIES)}."
        return next((answer for job, answer in JOBS.items() if job in asked), "{}")

    model.reply = reply
    for person in accounts:
        nca.delete(f"/v1/users/{person.id}")
    yield accounts[0]
    accounts[0].page.screenshot(path=tmp_path / "page.png")


@pytest.fixture
def stored(nca):
    def texts(person, role="user"):
        memories = nca.get("/v1/memories", params={"user": person.id}).json()["memories"]
        return [memory["text"] for memory in memories[::-1] if memory["role"] == role]

    return texts


def new_chat(person, query=""):
    person.page.goto(f"/?models=nca{query}")
    person.page.locator("#chat-input").wait_for()


def answered(person, act):
    """Does it, waits for the whole of the next reply, and gives that."""
    reply = f"Reply {next(REPLIES) + 1}."
    act()
    expect(person.page.get_by_text(reply, exact=True)).to_be_visible()
    expect(person.page.locator(".regenerate-response-button").last).to_be_visible()
    return reply


def say(person, text):
    person.page.locator("#chat-input").fill(text)
    return answered(person, person.page.locator("#send-message-button").click)


def last_turn(model):
    return whole(next(body for body in reversed(model.turns) if "tools" in body))


def test_each_account_has_its_own_memory_and_no_job_is_stored(ana, accounts, model, stored):
    ben = accounts[1]
    new_chat(ana)
    say(ana, "My sister Mira lives in Oslo.")
    expect(ana.page).to_have_title(re.compile("Bees and things"))
    for person, knows in ((ana, True), (ben, False)):
        new_chat(person)
        say(person, "Where does my sister live?")
        assert ("Oslo" in last_turn(model)) == knows
    assert stored(ana) == ["My sister Mira lives in Oslo.", "Where does my sister live?"]
    assert stored(ben) == ["Where does my sister live?"]


def test_regenerating_and_editing_replace_turns(ana, stored):
    def edit(place, text):
        ana.page.locator(".edit-user-message-button").nth(place).dispatch_event("click")
        ana.page.locator("textarea[id^=message-edit-]").fill(text)
        return answered(ana, ana.page.locator("#confirm-edit-message-button").click)

    new_chat(ana)
    first = say(ana, "I keep bees.")
    say(ana, "I fly to Rome.")
    again = answered(ana, ana.page.locator(".regenerate-response-button").last.click)
    assert stored(ana, "assistant") == [first, again]
    edit(1, "I fly to Riga.")
    assert stored(ana) == ["I keep bees.", "I fly to Riga."]
    reply = edit(0, "I keep hens.")
    assert (stored(ana), stored(ana, "assistant")) == (["I keep hens."], [reply])


def test_an_attached_file_is_read_and_not_stored(ana, model, nca, stored, tmp_path):
    (file := tmp_path / "lease.txt").write_text("I am a pilot. The notice period is nine weeks.")
    new_chat(ana)
    with ana.page.expect_response(re.compile("/process/status")) as processing:
        ana.page.locator("input[type=file][multiple]").first.set_input_files(file)
    processing.value.finished()
    say(ana, "What is the notice period?")
    assert "nine weeks" in last_turn(model)
    say(ana, "Thanks.")
    assert stored(ana) == ["What is the notice period?", "Thanks."]
    assert "pilot" not in nca.get("/v1/export", params={"user": ana.id}).text


def test_a_temporary_chat_recalls_and_stores_nothing(ana, model, stored):
    new_chat(ana)
    say(ana, "I play the oboe.")
    new_chat(ana, "&temporary-chat=true")
    say(ana, "What do I play?")
    assert "oboe" in last_turn(model)
    assert stored(ana) == ["I play the oboe."]
