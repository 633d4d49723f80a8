import pytest

from nca.memory_store import MemoryStore, Message
from nca.memory_store.text.words import search_words


@pytest.mark.parametrize(
    ("frame", "other_frame", "one", "other"),
    [
        ("The router is {}.", "The printer is {}.", "10.0.3.17", "10.0.17.3"),
        ("We shipped version {}.", "We shipped version {}.", "2.4.1", "4.1.2"),
        ("The meeting is at {}.", "The call is at {}.", "10:12", "12:10"),
        ("My locker is {}.", "The spare is {}.", "B-12-7", "B-7-12"),
        ("Write to {}.", "Copy in {}.", "ana.silva@example.org", "silva.ana@example.org"),
    ],
)
@pytest.mark.parametrize("question", ["{}", "What is {}?", "What did I say about {}?"])
def test_the_exact_one_comes_first(tmp_path, frame, other_frame, one, other, question):
    said = {one: frame.format(one), other: other_frame.format(other)}
    with MemoryStore.open(tmp_path / "m.db") as memory:
        memory.remember(
            Message(text=text, conversation=text, at=f"2025-0{month}-01T09:00")
            for month, text in enumerate(said.values(), start=1)
        )
        for identifier, text in said.items():
            assert memory.recall(question.format(identifier))[0].text == text


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("$1,250", "1250"),
        ("1250", "$1,250"),
        ("$1,250.00", "1250"),
        ("1,25,000", "125000"),
        ("CHF 12'500", "12500"),
        ("v2.4.1", "2.4.1"),
        ("10.0.3.17:8080", "10.0.3.17"),
    ],
)
def test_a_number_is_found_however_it_was_written(tmp_path, written, asked):
    with MemoryStore.open(tmp_path / "m.db") as memory:
        said = [f"The note says {written}.", "The note says 250.", "I have 1 cat and 4 fish."]
        memory.remember(Message(text=text, conversation=text) for text in said)
        assert memory.recall(asked)[0].text == said[0]


def test_a_list_of_numbers_is_not_one_number():
    assert search_words("10,20,30 and 1,2,345") == ["10", "20", "30", "1", "2", "345"]
