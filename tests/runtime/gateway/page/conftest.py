import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
# With no GPU, Chromium would emulate one, which is far slower than drawing on the processor.
NO_GPU = "--disable-gpu"
PATIENCE_MS = 30_000


# Not for the whole session: Playwright keeps an event loop running in the main thread.
@pytest.fixture(scope="module")
def browser():
    # The same engine, without the browser's own windows, which take most of a short test's time.
    if not (chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("neither `chromium-headless-shell` nor `chromium` is on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*OFFLINE, NO_GPU])


@pytest.fixture
def visit(browser, gateway, model, user):
    """Opens a view as `user`. A script error, a policy breach or a request elsewhere fails it."""
    faults = []

    def open_view(view="", **options):
        chosen = {"name": "nca.user", "value": json.dumps(user)}
        context = browser.new_context(
            storage_state={"origins": [{"origin": gateway.url, "localStorage": [chosen]}]},
            **{"locale": "en-GB", "timezone_id": "UTC", "reduced_motion": "reduce"} | options,
        )
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: gateway.url in sent.url or faults.append(sent.url))
        page.goto(f"{gateway.url}/#/{view}")
        return page

    yield open_view
    for context in browser.contexts:
        context.close()
    assert not faults


@pytest.fixture
def remember(gateway, user):
    def store(*texts, **fields):
        messages = [{"text": text, **fields} for text in texts]
        gateway.post("/v1/memories", json={"user": user, "messages": messages}).raise_for_status()

    return store


@pytest.fixture
def kept(gateway, user):
    """The texts that the user's memory holds, oldest first."""

    def texts():
        page = gateway.get("/v1/memories", params={"user": user}).json()
        return [memory["text"] for memory in reversed(page["memories"])]

    return texts
