from playwright.sync_api import expect


def test_the_inspector_shows_the_prompt_with_its_reasons(visit, remember):
    remember(
        "Always answer in bullet points.", "My sister lives in <b>Porto</b>.", conversation="old"
    )
    page = visit()
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    page.get_by_label("Message", exact=True).fill("Where does my sister live?")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Show the prompt").click()
    runs = page.get_by_role("dialog", name="The prompt of turn 1").locator(".prompt-run")
    expect(runs.filter(has_text="You asked to be answered this way")).to_contain_text("bullet")
    expect(runs.filter(has_text="It matches your message")).to_contain_text("<b>Porto</b>")
    expect(runs.last).to_contain_text("Where does my sister live?")
