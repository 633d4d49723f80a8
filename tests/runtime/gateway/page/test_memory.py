import json

from playwright.sync_api import expect

from support.commands import run_nca
from support.lives import RUNNING


def test_the_timeline_pages_back_and_a_search_finds_other_words(visit, remember):
    remember("My spaniel is called Biscuit.", at="2026-03-02T09:00:00Z")
    remember(*(f"Invoice {n} is paid." for n in range(55)), at="2026-04-10T09:00:00Z")
    page = visit("memories")
    expect(page.get_by_text("56 memories")).to_be_visible()
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".day", has_text="2 Mar 2026")).to_contain_text("Biscuit")
    expect(page.locator(".memory")).to_have_count(56)

    page.keyboard.press("/")
    page.keyboard.insert_text("What is my dog's name?")
    expect(page.locator(".hit").first).to_contain_text("Biscuit")


def test_a_memory_shows_its_dimensions_and_is_pinned_and_edited_by_keyboard(visit, remember, kept):
    remember("Sarah lives in Lisbon.")
    page = visit("memories")
    page.locator(".memory").press("Enter")
    trace = page.get_by_role("dialog", name="Memory", exact=True)
    expect(trace.locator(".dimension h3")).to_have_text(
        ["Temporal", "Contextual", "Experiential", "Associative"]
    )
    expect(trace.get_by_role("img", name="Salience began at")).to_be_visible()

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(trace.get_by_role("button", name="Unpin")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.get_by_role("textbox", name="Text").fill("Sarah lives in Porto.")
    page.get_by_role("button", name="Save").press("Enter")
    expect(trace.get_by_role("link", name="Porto")).to_be_visible()
    expect(page.locator(".memory", has_text="Porto")).to_contain_text("Pinned")
    page.keyboard.press("Escape")
    expect(page.locator(".memory")).to_be_focused()
    assert kept() == ["Sarah lives in Porto."]


def test_forgetting_asks_first(visit, remember, kept):
    remember("The safe's code is 4417.")
    page = visit("memories")
    page.locator(".memory").click()
    page.get_by_role("button", name="Forget", exact=True).click()
    question = page.get_by_role("dialog", name="Forget this memory?")
    expect(question.get_by_role("button", name="Cancel")).to_be_focused()
    page.keyboard.press("Enter")
    assert kept()

    page.get_by_role("button", name="Forget", exact=True).click()
    question.get_by_role("button", name="Forget").click()
    expect(page.get_by_text("No memories yet")).to_be_visible()
    assert not kept()


def test_a_fact_keeps_its_history_and_can_be_read_as_it_stood(visit, remember):
    remember("I live in Leeds.", at="2025-01-10T09:00:00Z")
    remember("I moved to Bristol.", at="2025-06-02T09:00:00Z")
    page = visit("facts")
    expect(page.locator(".fact > .fact-head")).to_contain_text("Bristol")
    expect(page.get_by_role("list", name="Before that")).to_contain_text("Leeds")

    page.get_by_label("As of").fill("2025-03-01")
    expect(page.locator(".fact > .fact-head")).to_contain_text("Leeds")
    page.get_by_text("1 source").click()
    expect(page.get_by_role("button", name="I live in Leeds.")).to_be_visible()


def test_the_graph_tells_what_is_known_of_a_chosen_name(visit, remember):
    remember("Sarah works at DeepMind.", "Tom lives in Lisbon.")
    page = visit("graph")
    page.get_by_role("button", name="Tom, 1 mention").press("Enter")
    about = page.get_by_role("complementary")
    expect(about.locator(".statement")).to_have_text("Tom lives in Lisbon.")
    about.get_by_role("link", name="Centre on this").click()
    expect(page.locator(".node")).to_have_count(2)


def test_a_file_is_imported_exported_and_erased(visit, user, kept, tmp_path):
    lines = [json.dumps({"text": "I live in Leeds."}), json.dumps({"text": "Hi", "at": "never"})]
    (file := tmp_path / "history.jsonl").write_text("\n".join(lines))
    page = visit("data")
    page.get_by_label("Choose a file").set_input_files(file)
    expect(page.locator(".figures li")).to_have_text(["1 stored", "0 already known", "1 skipped"])
    expect(page.get_by_role("region", name="MEMORY.md")).to_contain_text("Leeds")

    with page.expect_download() as download:
        page.get_by_role("button", name="Download everything").click()
    assert "I live in Leeds." in download.value.path().read_text()

    page.get_by_role("button", name="Forget everything").click()
    typed = page.get_by_label("to confirm")
    typed.fill("someone else")
    typed.press("Enter")
    assert kept()
    typed.fill(user)
    typed.press("Enter")
    expect(page.get_by_text("Forgot 1 memory.")).to_be_visible()
    assert not kept()


def test_another_user_sees_none_of_it_and_choices_outlast_a_reload(visit, remember, user):
    remember("I live in Leeds.")
    page = visit("memories", color_scheme="dark")
    expect(page.locator(".memory")).to_have_count(1)
    dark = page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")
    page.get_by_role("button", name="Appearance").click()
    page.get_by_role("button", name="Switch").click()
    page.get_by_label("User", exact=True).fill(f"{user} & co")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No memories yet")).to_be_visible()

    page.reload()
    expect(page.get_by_role("button", name=f"{user} & co")).to_be_visible()
    expect(page.locator("body")).not_to_have_css("background-color", dark)


def test_a_lost_connection_is_named_and_can_be_tried_again(visit, remember):
    remember("I live in Leeds.")
    page = visit()
    page.context.set_offline(True)
    page.get_by_role("link", name="Memories").click()
    alert = page.get_by_role("main").get_by_role("alert")
    expect(alert).to_contain_text("NCA is not answering")
    page.context.set_offline(False)
    alert.get_by_role("button", name="Try again").click()
    expect(page.locator(".memory")).to_contain_text("Leeds")


def test_a_theme_shows_its_evidence_beside_the_story(visit, remember, user, runtime_variables):
    for message in RUNNING:
        remember(message.text, conversation=message.conversation, at=message.at.isoformat())
    assert run_nca("sleep", "--no-model", "--user", user, **runtime_variables).returncode == 0
    page = visit("themes")
    theme = page.locator(".hit").first
    theme.get_by_text("3 sources").click()
    expect(theme.get_by_role("button")).to_have_text([message.text for message in RUNNING])
    expect(page.locator(".story li").first).to_contain_text("January 2026")
