import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nca.runtime.loop.speech import SpeechFilter

BLOCK = json.dumps({"thoughts": 'SECRET "speech": "no"', "speech": 'Hi "you" 😀\nBye \\ é'})
SPOKEN = 'Hi "you" 😀\nBye \\ é'


def heard(output, expected, size=3):
    speech = SpeechFilter(expected)
    pieces = [speech.feed(output[i : i + size]) for i in range(0, len(output), size)]
    return "".join([*pieces, speech.finish()]), speech


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
@pytest.mark.parametrize("expected", ["block", "prose"])
@pytest.mark.parametrize(
    ("output", "speech"),
    [
        (BLOCK, SPOKEN),
        (f"```json\n{BLOCK}\n```", SPOKEN),
        (f"<think>SECRET {{}}</think>\n\n{BLOCK}", SPOKEN),
        ("\n<think>SECRET</think>\nHello.", "Hello."),
        (f"Sure. {BLOCK} SECRET", f"Sure. {SPOKEN}"),
        ('{"speech": "First.", "thoughts": "SECRET"}', "First."),
        ('{"thoughts": "SECRET", "speech": "Cut sho', "Cut sho"),
        ('{"thoughts": "SECRET and cut', ""),
        ('{"thou', ""),
        ("<think>SECRET and cut", ""),
        ("", ""),
        ("Just prose, with {braces} and 1 < 2.", "Just prose, with {braces} and 1 < 2."),
        ("Run:\n```sh\nls\n```", "Run:\n```sh\nls\n```"),
        ("The <think> tag hides reasoning.", "The <think> tag hides reasoning."),
    ],
)
def test_only_speech_is_spoken(output, speech, expected, size):
    assert heard(output, expected, size)[0] == speech


def test_json_that_the_user_asked_for_is_speech():
    assert heard('```json\n{"name": "Ana"}\n```', "prose")[0] == '```json\n{"name": "Ana"}\n```'
    assert heard('{"reasoning": "theirs"}', "verbatim")[0] == '{"reasoning": "theirs"}'


def test_a_block_with_fields_of_its_own_is_not_spoken():
    assert heard('{"plan": "SECRET", "speech": "Hello."}', "block")[0] == "Hello."


def test_the_deliberation_is_kept_even_when_cut_short():
    assert heard('{"thoughts": "a", "reasoning": "b', "block")[1].deliberation().reasoning == "b"
    assert heard("<think>hmm</think>Yes.", "prose")[1].deliberation().thoughts == "hmm"


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(), st.text(), st.integers(1, 9), st.booleans())
def test_any_speech_comes_out_whole(thoughts, speech, size, escaped):
    block = json.dumps({"thoughts": thoughts, "speech": speech}, ensure_ascii=escaped)
    assert heard(block, "block", size)[0] == speech.lstrip()


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(['{"speech":"', "\\", "u", "d83d", '"', "`", "<think>", "x", "}"])))
def test_no_output_breaks_the_filter(pieces):
    speech, reader = heard("".join(pieces), "block")
    reader.deliberation()
    assert speech == reader.speech
