import zlib

import pytest

from nca.memory_store.text.entities import COMMON_WORDS
from nca.memory_store.text.words import content_words


@pytest.mark.parametrize(
    "forms",
    [
        "hike hikes hiked hiking",
        "run runs running ran",
        "story stories",
        "business businesses",
        "wedding weddings",
        "adopt adopted adoption",
        "favourite favorite favorites",
        "organise organised organizing organisation",
        "colour colored colourful",
        "Café cafe CAFÉS",
        "child children",
    ],
)
def test_forms_of_a_word_are_one_word(forms):
    assert len(set(content_words(forms))) == 1


def test_words_that_only_look_alike_stay_apart():
    assert len(set(content_words("car care new news even evening plan plane"))) == 8
    assert len(set(content_words("love lovely like likely hard hardly Wed wedding"))) == 8


def test_the_stems_that_files_hold_have_not_changed():
    """If they must, add a migration that reindexes."""
    stems = " ".join(content_words(COMMON_WORDS.read_text("utf-8")))
    assert zlib.crc32(stems.encode()) == 3478763335


def test_stop_words_and_contractions_are_dropped():
    assert content_words("I won’t say that she's Don's dog") == ["say", "don", "dog"]


def test_a_script_without_spaces_shares_words_with_its_parts():
    assert set(content_words("豆腐")) <= set(content_words("我的猫叫豆腐"))
