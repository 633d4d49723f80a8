import pytest

from nca.memory_store.text.entities import entity_names


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Sarah works at DeepMind.", ["Sarah", "DeepMind"]),
        ("DeepMind's protein folding is remarkable.", ["DeepMind"]),
        ("Yesterday Tomás flew to New York on Monday.", ["Tomás", "New York"]),
        ("Running helps. Cooking too. Thanks!", []),
        ("Mark said the Bank of England called.", ["Mark", "Bank of England"]),
        ("Mark the date.", []),
        ("I'm sure it's fine. Don't worry, OK?", []),
        ("THIS IS SO GOOD", []),
        ("My iPhone came in May.", ["iPhone"]),
    ],
)
def test_names_are_told_from_words_that_only_open_a_sentence(text, names):
    assert entity_names(text) == names
