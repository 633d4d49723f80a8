import pytest

from nca.memory_store.search.emotion import feeling
from nca.memory_store.search.encoder import load_encoder


def felt(text):
    encoder = load_encoder("english")
    return feeling(text, encoder.encode([text])[0], encoder)


@pytest.mark.parametrize(
    "text",
    [
        "My father died last night",
        "I was diagnosed with cancer today",
        "my wife left me",
        "I'm terrified about tomorrow",
        "we're having a baby!!",
    ],
)
def test_a_heavy_moment_is_charged(text):
    assert felt(text).charge >= 0.5


@pytest.mark.parametrize(
    "text",
    [
        "ok thanks",
        "my laptop battery died",
        "this bug is killing me",
        "Can you help me prepare the budget review?",
        "Sarah works at DeepMind",
        "Where does my father live?",
    ],
)
def test_everyday_talk_is_not(text):
    assert felt(text).charge < 0.5


def test_loss_and_joy_lie_on_opposite_sides():
    assert felt("My father died last night").valence < -0.3
    assert felt("we're having a baby!!").valence > 0.3


def test_an_encoder_with_no_head_of_its_own_still_gets_a_feeling():
    class Other:
        name, width = "somebody/else", 3

    assert feeling("my wife left me", [1, 0, 0], Other()) == felt("my wife left me")
