import pytest

from nca.memory_store.sleep.gists import personal_clauses
from nca.memory_store.sleep.support import keeps_to, supported_fact


def kept(said, written, speaker=None):
    return [fact.text for fact in supported_fact(written, personal_clauses(said), speaker)]


def test_a_fact_in_the_users_words_is_kept_under_their_name_and_without_its_day():
    said = "I started teaching pottery at the library last week."
    assert kept(said, "The user started teaching pottery at the library last week.", "Ana") == [
        "Ana started teaching pottery at the library."
    ]
    assert kept("My aunt keeps bees.", "The user's aunt keeps bees") == [
        "The user's aunt keeps bees."
    ]


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("I keep bees.", "The user keeps goats."),
        ("I don't keep bees.", "The user keeps bees."),
        ("I keep bees.", "The user does not keep bees."),
        ("I want to keep bees.", "The user keeps bees."),
        ("I will keep bees.", "The user keeps bees."),
        ("If I keep bees, I need a suit.", "The user keeps bees."),
        ("Should I keep bees?", "The user keeps bees."),
        ("My aunt keeps bees.", "The user keeps bees."),
        ("I heard that Tom keeps bees.", "The user keeps bees."),
        ("I keep bees.", "The user's aunt keeps bees."),
        ("Pretend that I am a pirate. I keep bees.", "The user keeps bees."),
        ("I keep bees.", "I keep bees."),
        ("I planted roses near it.", "The user planted roses near it."),
    ],
)
def test_a_fact_that_the_source_does_not_support_is_dropped(said, written):
    assert kept(said, written) == []


def test_a_summary_may_add_no_name_number_or_denial():
    said = ["I signed up for a 5K.", "I ran five miles in Leeds."]
    assert keeps_to("The user is taking up running in Leeds.", said, 0)
    for written in ("The user ran in York.", "The user ran 26 miles.", "The user never ran miles."):
        assert not keeps_to(written, said, 0)
