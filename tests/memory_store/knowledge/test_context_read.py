"""What a model is shown once another has read the history."""

import re
from datetime import timedelta

import pytest

from nca.memory_store.knowledge.agenda import plans
from nca.memory_store.knowledge.context.records import ContextRequest, Conversation, Inquiry, joined
from nca.memory_store.records import Query
from support.lives import Life, fill_with_chatter
from support.reading import note, reader

TRIP = note(
    "Ghent on 3 June", "The user goes to Ghent on 3 June 2026.", kind="plan", happens="2026-06-03"
)
MOVED = note(
    "moved to 17 June",
    "The user goes to Ghent on 17 June 2026.",
    op="update",
    of="Ghent",
    kind="plan",
    happens="2026-06-17",
)
CANCELLED = note("Cancelled Ghent", "The user cancelled the trip to Ghent.", op="end", of="Ghent")
BANK = note("teller at Barclays", "The user is a teller at Barclays.")
LEFT = note("Last day at Barclays", "The user left Barclays.", op="end", of="Barclays")


@pytest.fixture
def busy(tmp_path):
    fill_with_chatter(tmp_path / "m.db")
    with Life(tmp_path) as life:
        yield life


def tell(life, *notes, role="user", **answers):
    """Each in a conversation of its own, a day apart, and then read."""
    for one in notes:
        day = life.told = getattr(life, "told", 0) + 1
        life.say(f"{one['quote']}.", f"2026-02-{day:02}", conversation=f"told {day}", role=role)
    life.sleep(reader(*notes, **answers), everything=True)


def section(text, heading):
    rest = text.partition(heading)[2].splitlines()[1:]
    return "\n".join(rest[: next((n for n, line in enumerate(rest) if line[0] != "-"), None)])


def appended(life):
    request = ContextRequest(at=life.now, conversation=Conversation(name="chat"))
    return joined(life._contexts.build(request).found)


def test_instructions_and_constraints_come_first_in_a_small_budget(busy):
    tell(
        busy,
        note("prose, not lists", "The user wants prose, not lists.", kind="instruction"),
        note("deutan, so red is green to me", "The user is colour-blind.", kind="constraint"),
        *(note(f"I own gadget {n}", f"The user owns gadget {n}.") for n in range(20)),
    )
    block = busy.context("Pick colours for the badges.", tokens=200)
    assert "prose, not lists" in block.text.partition("<portrait>")[0]
    assert "colour-blind" in section(block.text, "Limits")
    assert {"instruction", "constraint"} <= {fact.kind for fact in block.facts}


def test_a_plan_that_is_moved_and_then_cancelled(busy):
    tell(busy, TRIP)
    assert "3 June" in section(busy.context("What is on next week?").text, "Coming up")
    tell(busy, MOVED)
    ahead = section(busy.context("What is on this month?").text, "Coming up")
    assert "17 June" in ahead and "3 June" not in ahead
    tell(busy, CANCELLED)
    assert "Coming up" not in busy.context("What is on this month?").text
    assert "Ghent" not in busy.context("Suggest a film.", tokens=1500).text
    assert not plans(busy.knowledge, busy.now, busy.now + timedelta(days=30), busy.now)
    asked = busy.context("What happened to my Ghent trip?", tokens=1500).text
    assert all(part in asked for part in ("3 June", "17 June", "cancelled the trip"))


def test_a_former_employer_comes_up_only_when_asked_about_and_as_former(busy):
    tell(busy, BANK, LEFT)
    assert "is a teller" not in busy.context("Suggest a film.", tokens=1500).text
    lines = busy.context("Do I work at Barclays?", tokens=1500).text.splitlines()
    assert [line.startswith("- No longer") for line in lines if "is a teller" in line] == [True]


def test_a_promise_and_the_latest_gist_stand(busy):
    promise = note(
        "Expect a nudge on the permit", "The assistant will raise the permit.", kind="promise"
    )
    tell(busy, promise, role="assistant", gist="It was left at the drainage section.")
    text = busy.context("Suggest a film.").text
    assert "raise the permit" in section(text, "What you promised")
    assert "drainage" in section(text, "The latest conversations")


def test_a_fact_stands_for_its_message_and_a_remark_that_gave_none_is_still_quoted(busy):
    busy.say("My dream is to open a bakery in Cork.", "2026-01-02")
    tell(busy, note("I am terrified of flying", "The user fears flying."))
    text = busy.context("Suggest a film.", tokens=1000).text
    assert "fears flying" in text and "terrified" not in text and "bakery in Cork" in text


def test_a_fact_that_ends_in_mid_conversation_is_appended(life):
    tell(life, BANK)
    before = life.opening("chat")
    life.say("Last day at Barclays.", "2026-05-31", conversation="chat")
    life.sleep(reader(LEFT))
    assert life.opening("chat") == before
    assert "No longer so, since 31 May 2026: The user is a teller" in appended(life)


@pytest.mark.parametrize("how", ["remove", "edit"])
def test_a_fact_that_the_user_overrules_leaves_an_open_conversation(life, how):
    tell(life, note("From now on, answer in Latin", "The user wants Latin.", kind="instruction"))
    assert "wants Latin" in life.opening()
    (fact,) = life.facts()
    life.remove_fact(fact.id) if how == "remove" else life.edit_fact(
        fact.id, "The user wants Greek."
    )
    assert "Latin" not in life.opening().partition("<memories>")[0]


def test_a_models_themes_come_before_old_replies(life):
    def reflection(prompt):
        cites = re.findall(r"^(g\d+) ", prompt, re.MULTILINE)
        return {"themes": [{"title": "Soup", "text": "The user lives on soup.", "cites": cites}]}

    for day in range(1, 9):
        life.say("how long should soup simmer?", f"2026-02-0{day}", conversation=f"{day}")
        life.say("A good while. " * 40, f"2026-02-0{day}", conversation=f"{day}", role="assistant")
    life.sleep(reader(reflection=reflection, gist="They talked of soup."))
    for tokens in range(1300, 1900, 20):
        assert "lives on soup" in life.opening(f"chat {tokens}", tokens)


def test_a_conversation_that_opens_on_the_past_keeps_more_of_that_subject(busy):
    stations = [f"The {n}:15 from platform {n} was a diesel locomotive." for n in range(60)]
    for n, text in enumerate(stations):
        busy.say(text, "2025-03-01", conversation=f"seen {n}")

    def block(text, conversation, *, personal):
        inquiry = Inquiry(query=Query(text=text, at=busy.now), personal=personal)
        request = ContextRequest(
            at=busy.now, tokens=4000, inquiry=inquiry, conversation=Conversation(name=conversation)
        )
        return busy._contexts.build(request)

    asked = "Which diesel locomotives have I seen?"
    first = block(asked, "trains", personal=True)
    assert all(text in joined(first.lines) for text in stations)
    assert block("What is a leek?", "trains", personal=False).opening == first.opening
    assert "subject" not in {line.why for line in block(asked, "other", personal=False).opening}
