from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nca.memory_store.text.dates import time_references

WEDNESDAY = datetime(2026, 3, 11, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("I ran last Friday.", "2026-03-06", "2026-03-07"),
        ("We went out on Friday.", "2026-03-06", "2026-03-07"),
        ("The exam is on Friday.", "2026-03-13", "2026-03-14"),
        ("The exam is on Friday and I've revised nothing.", "2026-03-13", "2026-03-14"),
        ("I am sore because I ran on Friday.", "2026-03-06", "2026-03-07"),
        ("I told her we'd deliver on 2 June.", "2026-06-02", "2026-06-03"),
        ("I said I'd finished on Friday.", "2026-03-06", "2026-03-07"),
        ("scan 14 may at 8am", "2026-05-14", "2026-05-15"),
        ("Tuesday next week suits me.", "2026-03-17", "2026-03-18"),
        ("I start next week.", "2026-03-16", "2026-03-23"),
        ("We hiked last weekend.", "2026-03-07", "2026-03-09"),
        ("It closed on 3 March.", "2026-03-03", "2026-03-04"),
        ("We will marry on 3 March.", "2027-03-03", "2027-03-04"),
        ("It was May 8th, 2023.", "2023-05-08", "2023-05-09"),
        ("Logged 2021-03-04.", "2021-03-04", "2021-03-05"),
        ("Due 25/12/2026.", "2026-12-25", "2026-12-26"),
        ("I moved two years ago.", "2024-01-01", "2025-01-01"),
        ("I left in June.", "2025-06-01", "2025-07-01"),
        ("It opens in three days.", "2026-03-14", "2026-03-15"),
        ("Ill for the past two weeks.", "2026-02-25", "2026-03-12"),
        ("We sailed last summer.", "2025-06-01", "2025-09-01"),
        ("The day before yesterday.", "2026-03-09", "2026-03-10"),
        ("Born in 1990.", "1990-01-01", "1991-01-01"),
    ],
)
def test_a_phrase_names_its_days(text, start, end):
    (span,) = time_references(text, WEDNESDAY)
    assert (str(span.start.date()), str(span.end.date())) == (start, end)
    assert span.phrase in text


@pytest.mark.parametrize(
    "text",
    [
        "I may go.",
        "These 2 may break.",
        "A gift for Jan.",
        "On 31 February.",
        "I paid for 2000 bricks.",
        "They march on.",
    ],
)
def test_a_lookalike_is_no_date(text):
    assert time_references(text, WEDNESDAY) == []


WORDS = "last next in on ago 29 999 0 2024 February week years Friday the past winter / - ſep"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=6), st.sampled_from([1000, 2024, 9000]))
def test_any_wording_gives_spans_that_run_forwards(words, year):
    for span in time_references(" ".join(words), WEDNESDAY.replace(year=year)):
        assert span.start < span.end
