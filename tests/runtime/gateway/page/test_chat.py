import json
import threading

from playwright.sync_api import expect

from nca.eval.scripted import ScriptedRefusalError, agreeable, schema_name

MARKUP = '<img src=x onerror="document.title=1"><b>Bold</b> &amp; <script>boom()</script>'


def say(page, text):
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")


def inside(page, turn):
    panel = page.get_by_role("complementary", name="Inside the turn")
    expect(panel).to_contain_text(f"Inside turn {turn}")
    return panel


def speaking(speech):
    def script(body):
        block = schema_name(body) and json.loads(agreeable(body)) | {"speech": speech}
        return json.dumps(block) if block else speech

    return script


def pausing(resume):
    """A reply that waits in its middle, as plain speech or as a cognition block."""

    def script(body):
        first, rest = speaking("Once upon a time, |the end.")(body).split("|")
        yield first
        resume.wait(60)
        yield rest

    return script


def test_a_reply_shows_which_memory_it_drew_on_and_why_also_after_a_reload(visit, remember, model):
    remember("My sister Sarah works at DeepMind.", "I like rye bread.", conversation="earlier")
    model.reply = speaking("At DeepMind.")
    page = visit()
    say(page, "Where does my sister work?")
    inside(page, 1)
    page.reload()

    expect(page.get_by_role("log")).to_contain_text("At DeepMind.")
    panel = inside(page, 1)
    for shown in ("Floodlight", "Question", "First word"):
        expect(panel).to_contain_text(shown)
    best = panel.locator(".hit").first
    expect(best).to_contain_text("Sarah works at DeepMind")
    expect(best).to_contain_text("Close in meaning")
    best.get_by_text("Score").click()
    expect(best).to_contain_text("Salience of")


def test_grief_gets_the_spotlight_and_the_next_turn_links_its_cue_back(visit):
    page = visit()
    say(page, "My father died last night.")
    expect(inside(page, 1)).to_contain_text("Spotlight")
    # No turn waits for a cue, so on a busy machine it may take a few to get one.
    for turn in range(2, 8):
        say(page, f"I miss him so much, I have cried {turn} times today.")
        if (cue := inside(page, turn).locator(".cue", has_text="Emotional coherence")).count():
            break
    origin = cue.get_by_role("button", name="from turn")
    number = origin.inner_text().split()[-1]
    origin.click()
    inside(page, number)


def test_the_cognition_block_is_hidden_until_it_is_asked_for(visit, model):
    parts = ("thoughts", "reasoning", "self_criticism", "emotional_assessment")
    model.answers["deliberation"] = json.dumps({part: f"Unspoken {part}." for part in parts})
    page = visit()
    say(page, "Thanks!")
    panel = inside(page, 1)
    expect(page.get_by_text("Unspoken")).to_have_count(0)
    panel.get_by_text("Cognition block").click()
    expect(panel.get_by_text("Unspoken")).to_have_count(4)


def test_a_reply_streams_can_be_stopped_and_is_answered_again_without_a_copy(visit, model, kept):
    model.reply = pausing(resume := threading.Event())
    page = visit()
    say(page, "Tell me a story.")
    expect(page.get_by_role("log")).to_contain_text("Once upon a")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("log")).to_contain_text("Stopped.")

    resume.set()
    page.get_by_role("button", name="Answer again").click()
    inside(page, 1)
    assert kept() == ["Tell me a story.", "Once upon a time, the end."]


def test_a_reply_and_a_draft_last_while_one_looks_at_another_view(visit, model):
    model.reply = pausing(resume := threading.Event())
    page = visit()
    say(page, "Tell me a story.")
    expect(page.get_by_role("log")).to_contain_text("Once upon a")
    page.keyboard.insert_text("And then?")
    page.get_by_role("link", name="Facts").click()
    expect(page.get_by_role("heading", name="Facts", exact=True)).to_be_visible()
    page.get_by_role("link", name="Chat", exact=True).click()
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    expect(page.get_by_label("Message", exact=True)).to_have_value("And then?")
    resume.set()
    expect(page.get_by_role("log")).to_contain_text("Once upon a time, the end.")


def test_a_failing_model_is_explained_and_the_turn_can_be_tried_again(visit, model):
    def refuse(_):
        raise ScriptedRefusalError(401, "Bad key.")

    model.reply = refuse
    page = visit()
    say(page, "Hello there.")
    expect(page.get_by_role("alert")).to_contain_text("401")
    model.reply = speaking("Back again.")
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("log")).to_contain_text("Back again.")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_replies_get_lists_and_code_but_markup_stays_text_everywhere(visit, model, remember):
    remember(MARKUP, conversation=MARKUP, speaker="<i>Eve</i>")
    model.reply = speaking(f"**Two** ways:\n- `one`\n- {MARKUP}\n\n```html\n<hr>\n```")
    page = visit()
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    say(page, f"What was {MARKUP}?")
    inside(page, 1)

    expect(page.locator(".said").first).to_contain_text(MARKUP)
    expect(page.locator(".reply strong")).to_have_text("Two")
    expect(page.locator(".reply li")).to_have_text(["one", MARKUP.replace("&amp;", "&")])
    expect(page.locator(".reply pre")).to_have_text("<hr>")
    injected = page.locator("body").locator("img[src=x], b, hr, script")
    expect(injected).to_have_count(0)
    page.get_by_role("link", name="Memories").click()
    page.locator(".memory").last.click()
    expect(page.get_by_role("dialog").get_by_role("blockquote")).to_have_text(MARKUP)
    expect(injected).to_have_count(0)


def test_a_conversation_is_forgotten_alone(visit, remember, kept):
    remember("The safe's code is 4417.", conversation="a/b? #1")
    remember("I like rye bread.", conversation="food")
    page = visit()
    page.get_by_role("link", name="a/b? #1").click()
    expect(page.get_by_role("log")).to_contain_text("4417")
    page.get_by_role("button", name="Forget this conversation").click()
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_text("Say it once.")).to_be_visible()
    assert kept() == ["I like rye bread."]


def test_on_a_phone_the_menu_and_the_turn_are_a_tap_away_and_nothing_overflows(visit):
    page = visit(viewport={"width": 360, "height": 700}, is_mobile=True, has_touch=True)
    say(page, f"My sister Sarah lives in Lisbon. {'x' * 120}")
    page.get_by_role("button", name="Look inside turn 1").tap()
    expect(page.get_by_role("dialog")).to_contain_text("Perceived")
    page.get_by_role("button", name="Close").tap()
    for view in ("Memories", "Facts", "Connections", "Themes", "Your data"):
        page.get_by_role("button", name="Menu").tap()
        page.get_by_role("link", name=view, exact=True).tap()
        expect(page.get_by_role("heading", level=1)).to_have_text(view)
        expect(page.locator("main [aria-busy]")).to_have_count(0)
        expect(page.get_by_role("alert")).to_have_count(0)
        assert page.get_by_role("main").evaluate("main => main.scrollWidth") <= 360
