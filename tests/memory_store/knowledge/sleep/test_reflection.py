import re

import pytest

from support.reading import ids_of, note, reader

SAID = {
    "2026-01-10": note("ordered a crib", "The user ordered a crib.", kind="event"),
    "2026-02-10": note("the scan went well", "The user's scan went well.", kind="event"),
    "2026-03-10": note(
        "asked about parental leave", "The user asked for parental leave.", kind="event"
    ),
    "2026-03-20": note("stinking cold", "The user has a cold."),
    "2026-03-21": note("allergic to figs", "The user is allergic to figs.", kind="constraint"),
}
THEME = "The user is getting ready for a baby."


def theme(*words, text=THEME):
    return lambda prompt: {
        "themes": [{"title": "A baby", "text": text, "cites": ids_of(prompt, *words)}]
    }


def story(text):
    periods = [f"p{number}" for number in range(1, 9)]
    return lambda _: {"passages": [{"period": id, "text": text, "cites": []} for id in periods]}


@pytest.fixture
def lived(life):
    life.ids = [life.say(one["quote"], at, conversation=at) for at, one in SAID.items()]
    life.slept = lambda *notes, **answers: life.sleep(reader(*SAID.values(), *notes, **answers))
    return life


def test_a_theme_cites_its_facts_survives_export_and_goes_with_any_of_them(lived, other_life):
    report = lived.slept(reflection=theme("crib", "scan", "leave"), story=story("Things went on."))
    (found,) = report.themes
    assert (found.text, found.sources) == (THEME, tuple(lived.ids[:3]))
    assert THEME in lived.portrait()
    assert lived.slept().model_calls == 0
    other_life.load(lived.exported("jsonl"))
    assert (other_life.themes(), other_life.story()) == (lived.themes(), lived.story())
    lived.forget(lived.ids[1])
    assert b"baby" not in lived.on_disk()


@pytest.mark.parametrize(
    "answer",
    [theme("crib", "scan"), theme("crib", "scan", "leave", text="The user awaits baby Zebulon.")],
)
def test_a_theme_with_too_little_behind_it_or_a_new_name_is_dropped(lived, answer):
    assert lived.slept(reflection=answer).themes == ()


def test_removing_a_fact_takes_what_retold_it(lived):
    lived.slept(reflection=theme("crib", "scan", "leave"), story=story("The user ordered a crib."))
    lived.remove_fact(lived.facts()[0].id)
    assert "crib" not in str([lived.portrait(), lived.sleep().story])


def test_the_story_is_told_once_for_each_period_and_again_where_there_is_news(lived):
    lived.slept(story=story("Things went on."))
    assert [line.text for line in lived.story()][:2] == [
        "Week of 5 January 2026: Things went on.",
        "Week of 9 February 2026: Things went on.",
    ]
    lived.say("painted the nursery", "2026-03-22", conversation="new")
    lived.slept(story=story("More happened."))
    assert [line.text.endswith("More happened.") for line in lived.story()] == [False] * 3 + [True]


def test_a_story_with_a_new_name_leaves_the_users_own_words(lived):
    report = lived.slept(story=story("The user met Zebulon."))
    assert "ordered a crib" in report.story[0].text
    assert lived.slept().model_calls == 0


def test_what_has_lapsed_ends_but_never_a_constraint(lived):
    def reflection(prompt):
        return {"outdated": [{"fact": id} for id in ids_of(prompt, "cold", "figs")], "themes": []}

    lived.slept(reflection=reflection)
    assert "figs" in str(lived.held())
    assert "cold" not in str(lived.held())


def test_duplicates_merge_and_an_outdated_fact_reopens_if_its_successor_is_forgotten(lived):
    again = lived.say("figs give me hives", "2026-04-01", conversation="april")
    better = lived.say("all better", "2026-04-02", conversation="later")

    def reflection(prompt):
        cold, well = ids_of(prompt, "cold", "recovered")
        same = {"facts": ids_of(prompt, "hives", "allergic")}
        return {"duplicates": [same], "outdated": [{"fact": cold, "by": well}], "themes": []}

    hives = note("figs give me hives", "The user gets hives from eating figs.", kind="constraint")
    lived.slept(hives, note("all better", "The user has recovered."), reflection=reflection)
    (figs,) = lived.facts(kind="constraint")
    assert (figs.text, figs.sources) == (hives["text"], (lived.ids[4], again))
    assert "cold" not in str(lived.held())
    lived.forget(better)
    assert "cold" in str(lived.held())


def test_gists_alone_give_themes_and_new_gists_are_reflected_on(life):
    def reflection(prompt):
        cites = re.findall(r"^(g\d+) ", prompt, re.MULTILINE)
        return {"themes": [{"title": "Soup", "text": "The user cooks soup.", "cites": cites}]}

    def themes_after(*days):
        ids = [life.say("how long should soup simmer?", day, conversation=day) for day in days]
        return life.sleep(reader(reflection=reflection, gist="They talked of soup.")).themes, ids

    (found,), ids = themes_after("2026-01-10", "2026-02-10", "2026-03-10", "2026-04-10")
    assert (found.title, found.sources, life.fact_history()) == ("Soup", tuple(ids), [])
    assert life.sleep(reader()).model_calls == 0
    (found,), later = themes_after("2026-05-10")
    assert found.sources == (*ids, *later)
