from playwright.sync_api import expect

from support.exports import chatgpt, document


def choose(page, name, data):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
    page.get_by_label("Choose a file").set_input_files(file)


def test_a_cut_off_export_shows_as_a_failure_and_is_undone(visit):
    page = visit("data")
    choose(page, "chats.json", document([chatgpt(title="<b>Oslo</b>"), chatgpt("c2")])[:-99])
    expect(page.get_by_role("alert")).to_contain_text("cut off")
    expect(page.locator(".report")).to_contain_text("ChatGPT export")
    page.get_by_role("link", name="<b>Oslo</b>").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>Oslo</b>")
    page.go_back()
    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Undo import").click()
    expect(page.get_by_text("Removed 2 memories.")).to_be_visible()
    expect(page.get_by_role("link", name="Oslo")).to_have_count(0)


def test_settings_are_refused_and_a_shared_dump_asks_whose_part(visit):
    page = visit("data")
    choose(page, "hosts.yml", b"# Hosts\n- alpha\n")
    expect(page.get_by_role("alert")).to_contain_text("hosts.yml is not")
    dump = document([{"memory": "Has a cat", "user_id": name} for name in ("ana", "bo")])
    choose(page, "dump.json", dump)
    expect(page.locator(".choices")).to_be_visible()
    page.get_by_role("button", name="bo", exact=True).click()
    expect(page.locator(".figures li")).to_have_text(["1 stored", "0 already known", "1 skipped"])
