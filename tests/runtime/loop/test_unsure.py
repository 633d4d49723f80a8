from datetime import UTC, datetime

import pytest

from nca.memory_store.search.encoder import load_encoder
from nca.runtime.loop.perception.refinement import is_unsure
from nca.runtime.loop.perception.reflex import perceive


@pytest.mark.parametrize(
    ("text", "unsure"),
    [
        ("And him?", True),
        ("Where does she work?", True),
        ("¿Dónde dejé las llaves del coche?", True),
        ("我的猫叫什么名字？", True),
        ("Where does my sister work?", False),
        ("Is it safe to reheat cooked rice twice?", False),
        ("I repainted the hall.", False),
        ("Thanks!", False),
    ],
)
def test_a_model_is_asked_only_where_the_reflex_is_unsure(text, unsure):
    percept = perceive(text, datetime(2026, 3, 2, tzinfo=UTC), load_encoder("english"), 0.5)
    assert is_unsure(percept, text, "Priya knows Tomasz.") == unsure
