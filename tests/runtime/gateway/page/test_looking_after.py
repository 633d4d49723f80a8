"""Finding, checking, correcting and forgetting, at a desk and on a phone."""

import json
import os
import threading
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from support.reading import note, over_http

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 375, "height": 740}, "is_mobile": True, "has_touch": True},
}
NEXT_MONTH = datetime.now(UTC).date() + timedelta(days=30)


@pytest.fixture(params=SCREENS)
def look(request, visit):
    """Opens a view on each screen. With `SCREENSHOTS` set to a folder, `check` saves one there."""
    shots = []

    def check(page):
        assert page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")
        if folder := os.environ.get("SCREENSHOTS"):
            shots.append(f"{folder}/{request.node.name[5:25]}-{request.param}-{len(shots)}.png")
            page.screenshot(path=shots[-1])

    def open_view(view, **options):
        return visit(view, **SCREENS[request.param], **options)

    open_view.check = check
    return open_view


def store(gateway, user, messages):
    gateway.post("/v1/memories", json={"user": user, "messages": messages}).raise_for_status()


def read_now(page):
    reading = page.get_by_role("region", name="Reading")
    reading.get_by_role("button", name="Read now").click()
    return reading


class TestFinding:
    @pytest.fixture(scope="class")
    @classmethod
    def user(cls, gateway):
        invoices = [
            {
                "text": f"Invoice {n} is paid.",
                "at": "2026-04-10T09:00Z",
                "conversation": f"c{n % 9}",
            }
            for n in range(55)
        ]
        others = [
            {"text": "Melanie has an exam tomorrow.", "at": "2026-03-02T12:00Z"},
            {"text": "Good luck to her.", "at": "2026-03-02T12:01Z", "role": "assistant"},
        ]
        store(gateway, user := uuid4().hex, invoices + others)
        return user

    def test_a_search_takes_the_start_of_a_word_and_goes_past_a_page(self, look):
        page = look("memories")
        box = page.get_by_label("Search memories")
        box.fill("invo")
        expect(page.locator(".tally")).to_contain_text("best first")
        page.get_by_role("button", name="Show more").click()
        expect(page.locator(".hit", has_text="Invoice")).to_have_count(55)
        box.fill("melan")
        expect(page.locator(".hit").first).to_contain_text("Melanie")
        look.check(page)

    def test_a_day_is_typed_or_picked_and_is_the_same_day_in_any_zone(self, look):
        page = look("memories", timezone_id="America/Los_Angeles")
        page.get_by_label("Search memories").fill("2 March 2026")
        expect(page.locator(".tally")).to_contain_text("2 memories from or about 2 Mar 2026")
        page.get_by_label("Search memories").fill("")
        page.get_by_label("From", exact=True).fill("2026-03-01")
        page.get_by_label("To", exact=True).fill("2026-03-02")
        page.get_by_role("combobox").select_option("What you said")
        page.reload()
        expect(page.locator(".memory")).to_have_count(1)
        look.check(page)
        page.locator(".memory").click()
        expect(page.get_by_text("tomorrow (3 Mar 2026)")).to_be_visible()


def test_facts_are_read_on_request_grouped_and_corrected_in_place(look, remember, model):
    remember("I like jazz.", "Always answer in French.", conversation="tastes")
    remember(f"I see the dentist on {NEXT_MONTH}.", conversation="teeth")
    model.answers["reading"] = over_http(
        note("I like jazz", "The user likes jazz.", kind="preference"),
        note(
            "I see the dentist", "The user sees the dentist.", kind="plan", happens=f"{NEXT_MONTH}"
        ),
        note("Always answer in French", "Always answer in French.", kind="instruction"),
    )
    page = look("facts")
    expect(read_now(page)).to_be_hidden()
    expect(page.locator(".day h2")).to_contain_text(["Instructions", "Coming up", "Preferences"])
    dentist = page.locator(".fact", has_text="dentist")
    expect(dentist.locator("q")).to_contain_text("I see the dentist")
    look.check(page)

    page.locator(".fact", has_text="jazz").get_by_label("Edit this fact").click()
    page.get_by_label("What is true").fill("The user likes opera.")
    look.check(page)
    page.keyboard.press("Enter")
    opera = page.locator(".fact > .fact-head", has_text="opera")
    expect(opera.get_by_label("Edit this fact")).to_be_focused()
    page.locator(".fact", has_text="French").get_by_label("Remove this fact").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.locator(".fact", has_text="French")).to_have_count(0)

    dentist.get_by_role("link", name="See the conversation").click()
    expect(page.locator(".memory[aria-current]")).to_contain_text("dentist")
    expect(page.locator(".memory")).to_have_count(1)


def test_themes_tell_what_is_unread_and_show_every_source(look, gateway, user, model):
    runs = [
        {
            "text": f"I went running in the park this morning, and ran {n} miles.",
            "at": f"2026-{n:02}-10T09:00Z",
            "conversation": f"run {n}",
        }
        for n in range(1, 13)
    ]
    store(gateway, user, runs)
    may_answer = threading.Event()
    answer = over_http(note("I went running", "The user runs."))
    model.answers["reading"] = lambda body: may_answer.wait(30) and answer(body)
    theme = {
        "title": "Running",
        "text": "The user runs.",
        "cites": [f"g{n + 1}" for n in range(12)],
    }
    model.answers["reflection"] = json.dumps({"themes": [theme]})
    page = look("themes")
    expect(page.get_by_text("0 of 12 messages read")).to_be_visible()
    expect(page.get_by_text("The rest takes about")).to_contain_text("tokens in")
    look.check(page)
    reading = read_now(page)
    expect(reading).to_contain_text("Reading…")
    page.reload()
    expect(reading.get_by_role("button", name="Stop")).to_be_visible()
    may_answer.set()
    expect(reading).to_contain_text("12 of 12 messages read")
    expect(reading.get_by_role("button", name="Look for themes now")).to_be_visible()
    shown = page.locator(".hit").first
    shown.get_by_text("12 sources").click()
    expect(shown.get_by_role("button")).to_have_count(12)
    look.check(page)


def test_a_person_is_found_merged_and_split(look, remember):
    remember("Melanie works at DeepMind.", "I had lunch with Mel.", "Tom lives in Lisbon.")
    for n in range(3):
        remember(*(f"I rang Melanie on day {n}{m}." for m in range(7)), conversation=f"calls {n}")
    remember("Try the Pomodoro Technique.", role="assistant")
    page = look("graph?name=Tom")
    expect(page.locator(".node")).to_have_count(5)
    page.get_by_label("Search names").fill("mel")
    expect(page.locator(".found button")).to_have_text(["Melanie", "Mel"])
    look.check(page)
    page.locator(".found button").first.click()
    about = page.get_by_role("complementary")
    expect(about.locator(".statement")).to_contain_text("works at DeepMind")
    about.get_by_role("button", name="Show more").click()
    expect(about.locator("[data-memory]")).to_have_count(22)

    about.get_by_role("button", name="Merge").click()
    page.get_by_label("Other name").fill("Mel")
    page.get_by_role("dialog").get_by_role("button", name="Merge").click()
    expect(about).to_contain_text("23 messages")
    expect(page.locator(".node")).to_have_count(4)
    about.get_by_role("heading", name="Melanie").scroll_into_view_if_needed()
    look.check(page)

    about.get_by_role("button", name="Split").click()
    page.get_by_label("Name of the other one").fill("Mel")
    expect(page.get_by_text("1 of 23 messages")).to_be_visible()
    look.check(page)
    page.get_by_role("dialog").get_by_role("button", name="Split").click()
    expect(about.locator("[data-memory]")).to_have_text(["I had lunch with Mel."])


def test_a_subject_is_previewed_and_once_under_way_has_no_cancel(look, remember, kept):
    remember("Zoltan is ill.", "I owe Zoltan a book.", "The boiler leaks.")
    page = look("memories")
    page.get_by_role("button", name="Forget a subject").click()
    question = page.get_by_role("dialog")
    question.get_by_label("Subject", exact=True).fill("Zoltan")
    page.keyboard.press("Enter")
    question.get_by_label("I owe Zoltan").uncheck()
    expect(question).to_contain_text("1 of 2 messages")
    assert len(kept()) == 3
    look.check(page)

    held = []
    page.route("**/v1/forget", lambda route: held.append(route))
    with page.expect_request("**/v1/forget"):
        question.get_by_role("button", name="Forget", exact=True).click()
    expect(question.get_by_role("button", name="Cancel")).to_have_count(0)
    for _ in range(3):
        page.keyboard.press("Escape")
        expect(question).to_contain_text("cannot be stopped")
    held[0].continue_()
    expect(page.locator("dialog")).to_have_count(0)
    assert kept() == ["I owe Zoltan a book.", "The boiler leaks."]
