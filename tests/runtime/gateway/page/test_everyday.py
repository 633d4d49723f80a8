"""Chatting, importing and changing user when things go wrong, on a desktop and on a phone."""

import json
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from nca.eval.scripted import ScriptedRefusalError, agreeable, schema_name
from nca.memory_store.storage.keys import Keys

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True},
}
MARKDOWN = """\
| Train | Leaves | Arrives | Changes | Platform | Price |
|---|---|---|---|---|--:|
| Early<br>bird | 06:10 | 09:45 | Birmingham | Fourteen | £41 |

3. Book
   - a **seat**
   - [x] a bike space

> Mind the gap.

See [your bank](https://rail.example/times?q=1), <https://rail.example/map>,
[this](javascript:boom()) and ![a map](https://maps.example/m.png).
"""


@pytest.fixture(params=SCREENS)
def look(request, visit):
    return lambda view="": visit(view, **SCREENS[request.param])


def box(page):
    return page.get_by_label("Message", exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def log(page):
    return page.get_by_role("log")


def say(page, text):
    expect(button(page, "Send")).to_be_visible()
    box(page).fill(text)
    box(page).press("Enter")


def menu(page):
    if button(page, "Menu").is_visible() and not page.locator("#menu").is_visible():
        button(page, "Menu").click()
    return page.locator("#menu")


def go(page, name):
    menu(page).get_by_role("link", name=name).first.click()


def switch(page):
    menu(page).get_by_role("button", name="Switch").click()
    return page.get_by_role("dialog")


def speaking(speech, resume=None):
    """It waits at a `~` until `resume` is set."""

    def script(body):
        block = schema_name(body) and json.loads(agreeable(body)) | {"speech": speech}
        first, _, rest = (json.dumps(block) if block else speech).partition("~")
        yield first
        if resume:
            resume.wait(60)
        yield rest

    return script


def test_markdown_is_rendered_links_name_their_site_and_nothing_remote_loads(look, model):
    model.reply = speaking(MARKDOWN)
    page = look()
    say(page, "Which train should I take?")
    expect(button(page, "Good reply")).to_be_visible()
    reply = page.locator(".reply")
    expect(reply.get_by_role("cell", name="£41")).to_have_attribute("align", "right")
    expect(reply.locator("ol[start='3'] ul li")).to_have_text(["a seat", "☑ a bike space"])
    expect(reply.locator("blockquote")).to_have_text("Mind the gap.")
    expect(reply).to_contain_text("your bank (rail.example), https://rail.example/map,")
    expect(reply).to_contain_text("this and Image: a map (maps.example).")
    expect(reply.get_by_role("link")).to_have_count(3)
    expect(reply.locator("img")).to_have_count(0)
    assert page.locator(".chat-scroll").evaluate("it => it.scrollWidth <= it.clientWidth")


def test_nothing_typed_is_lost_and_each_conversation_has_its_own_draft(look, remember, kept):
    remember("I like rye bread.", conversation="food")
    page = look("chat?conversation=food")
    box(page).fill("And spelt")
    go(page, "New conversation")
    expect(box(page)).to_have_value("")
    page.route("**/v1/**", lambda route: route.abort())
    say(page, "My locker code is 4417.")
    expect(log(page)).to_contain_text("Not sent")
    page.reload()
    expect(log(page)).to_contain_text("My locker code is 4417.")

    page.unroute("**/v1/**")
    go(page, "New conversation")
    go(page, "My locker code")
    button(page, "Edit").click()
    expect(box(page)).to_have_value("My locker code is 4417.")
    page.route("**/v1/turns", lambda route: route.abort(), times=1)
    box(page).press("Enter")
    button(page, "Send again").click()
    expect(button(page, "Good reply")).to_be_visible()
    assert kept().count("My locker code is 4417.") == 1
    assert "4417" not in page.evaluate("JSON.stringify(localStorage)")
    go(page, "food")
    expect(box(page)).to_have_value("And spelt")


def test_a_draft_is_shown_to_no_other_user_or_key(look, user, runtime_variables):
    keys = Keys(Path(runtime_variables["NCA_DATA_DIR"]))
    made = [keys.create(None), keys.create(user)]

    def enter(name, secret=None):
        dialog = switch(page)
        dialog.get_by_label("User", exact=True).fill(name)
        dialog.get_by_label("Use another key").set_checked(bool(secret))
        button(dialog, "Switch").click()
        if secret:
            unlock(secret)
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.keyboard.press("Escape")

    def unlock(secret):
        page.get_by_label("Key", exact=True).fill(secret)
        button(page, "Unlock").click()
        expect(page.get_by_text("Say it once.")).to_be_visible()

    try:
        (_, operator), (_, own) = made
        page = look()
        unlock(operator)
        box(page).fill("A secret")
        enter(f"{user}-other")
        expect(box(page)).to_have_value("")
        enter(user, own)
        expect(box(page)).to_have_value("")
        enter(user, operator)
        expect(box(page)).to_have_value("A secret")
    finally:
        for key, _ in made:
            keys.revoke(key.id)


def test_conversations_are_titled_renamed_and_found(look, remember):
    remember("The Élysée tour is in May.", conversation="..")
    page = look()
    say(page, "Help me plan a week in Lisbon.")
    title = page.get_by_role("heading", level=1)
    expect(title).to_have_text("Help me plan a week in Lisbon")
    button(page, "Rename this conversation").click()
    page.get_by_label("Title").fill("Holiday")
    button(page, "Save").click()
    expect(title).to_have_text("Holiday")

    page.reload()
    found = page.locator(".conversation-list a > span")
    search = menu(page).get_by_label("Find a conversation")
    for typed, titles in (("holi", ["Holiday"]), ("élys tour", [".."]), ("lisbon", ["Holiday"])):
        search.fill(typed)
        expect(found).to_have_text(titles)
    search.fill("")
    expect(found).to_have_count(2)
    found.last.click()
    expect(log(page)).to_contain_text("Élysée")
    go(page, "Memories")
    expect(page.locator(".memory", has_text="a week in Lisbon")).to_contain_text("Holiday")


def test_a_reply_outlasts_a_double_click_and_a_visit_elsewhere_and_keeps_its_thumb(look, model):
    model.reply = speaking("Once upon a time, ~the end.", resume := threading.Event())
    page = look()
    box(page).fill("Tell me a story.")
    button(page, "Send").dblclick()
    expect(log(page)).to_contain_text("Once upon a")
    go(page, "Your data")
    expect(page.get_by_role("heading", level=1)).to_have_text("Your data")
    go(page, "Tell me a story")
    expect(log(page)).to_contain_text("Once upon a")
    resume.set()
    expect(log(page)).to_contain_text("Once upon a time, the end.")
    button(page, "Bad reply").click()
    expect(button(page, "Bad reply")).to_have_attribute("aria-pressed", "true")
    page.reload()
    expect(button(page, "Bad reply")).to_have_attribute("aria-pressed", "true")


def test_an_earlier_failed_turn_keeps_its_reason_and_is_tried_again(look, model):
    def refuse(_):
        raise ScriptedRefusalError(401, "Bad key.")

    model.reply = refuse
    page = look()
    say(page, "Hello there.")
    expect(page.get_by_role("alert")).to_contain_text("401")
    model.reply = speaking("Here I am.")
    say(page, "Anybody home?")
    expect(button(page, "Good reply")).to_be_visible()
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("401")
    button(page, "Try again").press("Enter")
    expect(page.locator(".reply")).to_have_text(["Here I am."] * 2)
    expect(page.locator(".talk :focus")).to_have_count(1)


def test_a_forgotten_conversation_leaves_no_reply_draft_or_ghost(look, model, kept):
    model.reply = speaking("Once upon a time, ~the end.", resume := threading.Event())
    page = look()
    say(page, "Tell me a story.")
    expect(log(page)).to_contain_text("Once upon a")
    box(page).fill("About a dragon")
    go(page, "Your data")
    go(page, "Tell me a story")
    button(page, "Forget this conversation").click()
    expect(page.get_by_role("dialog")).to_contain_text("Tell me a story")
    with page.expect_event("requestfailed", lambda request: "/v1/turns" in request.url):
        button(page, "Forget").click()
    resume.set()
    expect(page.get_by_text("Say it once.")).to_be_visible()
    assert "dragon" not in page.evaluate("JSON.stringify(localStorage)")
    page.go_back()
    page.go_back()
    expect(page.get_by_text("Say it once.")).to_be_visible()
    page.wait_for_url("**/#/chat")
    assert kept() == []


def test_a_draft_goes_when_its_conversation_is_forgotten_elsewhere(visit, remember, gateway, user):
    remember("I like rye bread.", conversation="food")
    page = visit("chat?conversation=food")
    expect(page.get_by_role("heading", level=1)).to_have_text("food")
    box(page).fill("And spelt")
    gateway.delete("/v1/conversations/food", params={"user": user}).raise_for_status()
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("New conversation")
    assert "spelt" not in page.evaluate("JSON.stringify(localStorage)")


def test_an_import_is_followed_through_a_reload_to_its_counts_and_undone(look):
    notes = "\n".join(json.dumps({"text": f"Parcel {n} went to Leeds."}) for n in range(600))
    file = {"name": "parcels.jsonl", "mimeType": "text/plain", "buffer": notes.encode()}
    page = look("data")
    page.get_by_label("Choose a file").set_input_files(file)
    expect(page.locator(".report")).to_contain_text("Reading parcels.jsonl")
    page.reload()
    expect(page.locator(".report")).to_be_visible()
    go(page, "Layers")
    go(page, "Your data")
    expect(page.locator(".report")).to_contain_text("List of messages: 600 messages read.")
    expect(page.locator(".figures li")).to_have_text(["600 stored", "0 already known", "0 skipped"])
    button(page, "Undo").click()
    button(page, "Undo import").click()
    expect(page.get_by_text("Removed 600 memories.")).to_be_visible()
    expect(page.locator(".report")).to_have_count(0)


def test_a_server_that_hangs_does_not_look_live(visit):
    page = visit()
    page.clock.install()
    page.reload()
    expect(page.get_by_text("processes running")).to_be_visible()
    page.route("**/v1/status*", lambda _: None)
    page.clock.run_for("15")
    banner = page.get_by_text("No answer from NCA.")
    expect(banner).to_be_in_viewport()
    expect(page.get_by_text("Not connected")).to_be_visible()
    page.set_viewport_size(SCREENS["phone"]["viewport"])
    expect(banner).to_be_in_viewport()
    expect(box(page)).to_be_in_viewport()
    page.unroute("**/v1/status*")
    page.clock.run_for("08")
    expect(banner).to_be_hidden()


def test_a_user_named_with_two_dots_is_picked_from_the_list_and_erased(look, gateway):
    gateway.post("/v1/memories", json={"user": "..", "messages": [{"text": "I keep bees."}]})
    page = look("data")
    dialog = switch(page)
    dialog.get_by_label("User", exact=True).fill(".")
    dialog.get_by_role("button", name=".. 1 memory").click()
    go(page, "Your data")
    button(page, "Forget everything").click()
    page.get_by_label("to confirm").fill("..")
    button(page, "Forget").click()
    expect(page.get_by_text("Forgot 1 memory.")).to_be_visible()
    assert gateway.get("/v1/memories", params={"user": ".."}).json()["total"] == 0
