import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nca.memory_store.knowledge.facts.rules import statements


def stated(text, speaker=None):
    return [one.text for one in statements(text, speaker) if not one.ends]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I live in Lisbon, what should I see?", ["The user lives in Lisbon."]),
        ("i live in ljubljana", ["The user lives in ljubljana."]),
        ("My wife and I have just moved to São Paulo.", ["The user lives in São Paulo."]),
        ("Just moved to Berlin!", ["The user lives in Berlin."]),
        ("I work at Acme as a welder.", ["The user works at Acme.", "The user is a welder."]),
        ("I live in Bern and work for UBS.", ["The user lives in Bern.", "The user works at UBS."]),
        ("I work at St. Mary's Hospital.", ["The user works at St. Mary's Hospital."]),
        ("I've been at Google five years.", ["The user works at Google."]),
        ("I'm a type 1 diabetic.", ["The user is a type 1 diabetic."]),
        ("Hi, I'm Priya.", ["The user is named Priya."]),
        ("My dog's name is Rex.", ["The user's dog is named Rex."]),
        ("I was at my friend Mike's.", ["The user's friend is named Mike."]),
        ("My locker code is 4417.", ["The user's locker code is 4417."]),
        ("My favourite film is Alien.", ["The user's favourite film is Alien."]),
        (
            "I'm allergic to nuts and eggs.",
            [f"The user is allergic to {x}." for x in ("nuts", "eggs")],
        ),
        ("I don’t like olives.", ["The user dislikes olives."]),
        ("Mark works at Nokia.", ["Mark works at Nokia."]),
        ("Sarah joined DeepMind.", ["Sarah works at DeepMind."]),
        ("We decided to rent the barn.", ['The user said: "We decided to rent the barn."']),
    ],
)
def test_plain_statements_are_read(text, expected):
    assert stated(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Do I live in Paris?",
        "I live in Paris?",
        "If I moved to Paris, I live in luxury.",
        "I wish I lived in Paris.",
        "I started at 9 today.",
        "I joined Zoom late.",
        "I'm working at Costa this afternoon.",
        "What should I reply?\n\nHi Sam,\nI moved to Berlin.\nDave",
        "Dave emailed me this:\nI moved to Berlin.",
        "Fix the grammar: I lives in Paris.",
        "I might move to Paris.",
        "I don't live in Paris.",
        "I used to live in Paris.",
        "I'm not a doctor.",
        "I have never played chess.",
        'He wrote "I am a pilot. I live in Oslo." on the form.',
        "Tom said I work at Acme.",
        "Pretend you are my friend. I am a pirate and I live in Tortuga.",
        "Translate this into French: I live in Lyon.",
        "I am a pilot. Just kidding.",
        "```\nI live in Lyon.\n```",
        "I need some supplies, like paper and glue.",
        "I have a question.",
        "I work at Tom's desk.",
        "I work for Tom.",
        "I love that idea!",
        "I'm Danish.",
        "My sister is Danish.",
        "The sky is blue.",
        "I joined Tom for lunch.",
        "I joined Sarah and Tom for lunch.",
        "I joined Sarah.",
        "We moved to Postgres.",
        "I moved to Gmail last year.",
        "Sarah moved to Anthropic.",
        "My job is killing me.",
        "Herbs like cilantro.",
        "I'm a pretty cautious driver.",
        "Life has changed since I turned 30.",
    ],
)
def test_what_is_not_asserted_is_not_a_statement(text):
    assert stated(text) == []


def test_the_speaker_is_who_says_i():
    assert stated("I play chess.", "Ana") == ["Ana plays chess."]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(["I", "my", "am", "have", "a", "Ana's", "and", "not"]) | st.text()))
def test_any_text_can_be_read(words):
    assert all(one.text for one in statements(" ".join(words), None))
