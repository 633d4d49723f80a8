from datetime import UTC, datetime, timedelta
from itertools import product

from nca.memory_store import Message

START = datetime(2026, 1, 5, 9, tzinfo=UTC)


def on(day, **later):
    return START + timedelta(days=day, **later)


def said(text, day, conversation="earlier"):
    return Message(text=text, at=on(day), conversation=conversation)


def test_grief_gets_the_spotlight_at_once_and_work_ends_it(mind, model, user):
    about_father = ["My father taught me to sail.", "My father is in hospital.", "Dad loves jazz."]
    mind.remember([said(text, 0) for text in about_father], user=user)
    mind.say("I need to renew my passport next Friday.", user=user, at=on(1))
    grief = mind.say("My father died last night", user=user, at=on(1, minutes=9))
    assert grief.mode == "spotlight"
    assert len(grief.memories) <= 1
    assert "anticipatory" not in [cue.submind for cue in grief.cues]
    work = mind.say("How do I structure the quarterly report?", user=user, at=on(1, minutes=10))
    assert work.mode == "floodlight"


def test_a_question_about_sarah_surfaces_a_remark_that_does_not_name_her(mind, user):
    things = [
        "kettle",
        "fence",
        "printer",
        "garden",
        "sofa",
        "invoice",
        "bike",
        "roof",
        "car",
        "tap",
    ]
    deeds = ["cleaned", "fixed", "paid for", "measured", "moved", "checked", "sold", "painted"]
    times = ["at dawn", "after lunch", "in a hurry", "again", "at last", "with help", "slowly"]
    chores = [
        f"I {deed} the {thing} {time}." for thing, deed, time in product(things, deeds, times)
    ]
    filler = [said(text, n / 8, f"day {n // 8}") for n, text in enumerate(chores[:500])]
    remark = said("DeepMind's protein folding results are astonishing.", 40, "science")
    ids = mind.remember([said("Sarah works at DeepMind.", 3), *filler, remark], user=user)
    assert ids[-1] in mind.say("What is new with Sarah?", user=user, at=on(70)).memories


def test_a_decision_recalled_daily_stays_while_its_twin_fades(mind, user):
    used, unused = mind.remember(
        [said("We decided to use Postgres for billing.", 0), said("I chose oak flooring.", 0, "b")],
        user=user,
    )
    for day in range(1, 26):
        mind.say(
            "Which database did we pick for billing?", user=user, conversation=f"{day}", at=on(day)
        )
    query = "Postgres for billing and oak flooring"
    salience = {hit.id: hit.salience for hit in mind.recall(query, user=user, at=on(26), limit=99)}
    assert salience[used] > 0.8
    assert salience[unused] < 0.05


def test_asking_again_on_the_same_day_boosts_once(mind, user):
    mind.remember([said("My locker is number 12.", 0)], user=user)
    seen = []
    for minute in range(2):
        mind.say("Which locker is mine?", user=user, at=on(9, minutes=minute))
        seen.append(mind.recall("locker number 12", user=user, at=on(10))[0].salience)
    assert seen[0] == seen[1]


def test_the_third_asking_has_the_earlier_answers_in_view(mind, model, user):
    for day, answer in enumerate(["Wait until spring.", "Save more first.", "Go now."]):
        model.reply = answer
        mind.say("Should I change careers?", user=user, conversation=answer, at=on(20 * day))
    assert "Wait until spring." in model.last_prompt
    assert "Save more first." in model.last_prompt
    assert "twice" in model.last_prompt


def test_a_rapid_exchange_stays_recent_and_a_pause_reaches_back(mind, user):
    (old,) = mind.remember(
        [said("I decided to build a cedar greenhouse for tomatoes.", 0)], user=user
    )
    remark = "The cedar for the greenhouse has arrived."
    for conversation, pause, surfaces in [("rapid", 1, False), ("slow", 60, True)]:
        mind.say("Hello.", user=user, conversation=conversation, at=on(9))
        turn = mind.say(remark, user=user, conversation=conversation, at=on(9, minutes=pause))
        assert (old in turn.memories) == surfaces


def test_the_density_dial_leaves_out_details_unless_a_list_is_wanted(mind, model, user):
    trips = ["Lisbon", "Oslo", "Cairo", "Lima", "Hanoi"]
    mind.remember(
        [said(f"I travelled to {city}.", n, city) for n, city in enumerate(trips)], user=user
    )
    mind.say("Where have I travelled lately?", user=user, conversation="a", at=on(9))
    assert "Leave out what would only show" in model.last_prompt
    assert "be complete" not in model.last_prompt
    mind.say("List all the cities I travelled to.", user=user, conversation="b", at=on(9))
    assert "be complete" in model.last_prompt
    assert all(city in model.last_prompt for city in trips)
