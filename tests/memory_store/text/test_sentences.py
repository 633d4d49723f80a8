from hypothesis import given, settings
from hypothesis import strategies as st

from nca.memory_store.text.sentences import (
    PASSAGE_CHARACTERS,
    is_question,
    passages,
    pieces_to_encode,
)

PIECES = ["word ", "End. ", "\n", "。", "x" * 350, " " * 300, "1. ", "Why? "]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=40).map("".join))
def test_passages_are_bounded_and_lose_nothing(text):
    cut = [text[start:end] for start, end in passages(text)]
    assert all(0 < len(passage) <= PASSAGE_CHARACTERS for passage in cut)
    assert "".join(piece for passage in cut for piece in pieces_to_encode(passage)) == text


def test_a_question_needs_no_question_mark():
    assert is_question("where did I park")
    assert is_question("猫はどこ？")
    assert not is_question("What a day.")
