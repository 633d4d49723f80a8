from pathlib import Path

import pytest
from playwright.sync_api import expect

from nca.memory_store.storage.keys import Keys


@pytest.fixture
def keys(runtime_variables):
    keys = Keys(Path(runtime_variables["NCA_DATA_DIR"]))
    yield keys
    for key in keys.all():
        keys.revoke(key.id)


def unlock(page, secret):
    field = page.get_by_label("Key", exact=True)
    field.fill(secret)
    field.press("Enter")


def said_by(gateway, secret):
    page = gateway.get("/v1/memories", headers={"Authorization": f"Bearer {secret}"}).json()
    return [memory["text"] for memory in page["memories"] if memory["role"] == "user"]


def test_a_key_is_asked_for_and_opens_its_owners_memory(visit, gateway, keys, user):
    owner = f"{user}-keyed"
    gateway.post("/v1/memories", json={"user": owner, "messages": [{"text": "I keep bees."}]})
    _, secret = keys.create(owner)
    page = visit("memories")
    unlock(page, "nca_wrong")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("unknown or revoked")
    unlock(page, secret)

    expect(page.locator(".memory")).to_contain_text("I keep bees.")
    expect(page.get_by_role("button", name=owner)).to_be_visible()
    assert secret not in page.evaluate("JSON.stringify(localStorage)")


@pytest.mark.parametrize("same_user", [True, False])
def test_a_message_refused_for_a_revoked_key_is_sent_again_only_as_its_own_user(
    visit, gateway, keys, user, same_user
):
    first, secret = keys.create(user)
    _, next_secret = keys.create(user if same_user else f"{user}-next")
    page = visit("chat")
    unlock(page, secret)
    expect(page.get_by_text("processes running")).to_be_attached()
    page.wait_for_load_state("networkidle")
    message = page.get_by_role("main").get_by_role("textbox")
    message.fill("My locker code is 4417.")
    keys.revoke(first.id)
    message.press("Enter")
    unlock(page, next_secret)
    expect(page.get_by_role("dialog")).to_have_count(0)
    if same_user:
        expect(page.get_by_text("Noted, thank you.").first).to_be_visible()
    else:
        message.fill("Hello.")
        message.press("Enter")
        expect(page.get_by_text("Noted, thank you.").first).to_be_visible()
    assert said_by(gateway, next_secret) == ["My locker code is 4417." if same_user else "Hello."]
