import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from nca.eval.scripted import ScriptedRefusalError, schema_name
from nca.memory_store import MemoryStore, Message
from nca.memory_store.errors import (
    ConflictError,
    InvalidInputError,
    TooLargeError,
    UnavailableError,
)
from nca.memory_store.storage.paths import memory_file, user_key

DEEP = "Why should I prefer one database over another?"


@pytest.fixture
def stored(runtime_variables, user):
    """The user's file, as another process would open it."""
    from pathlib import Path

    path = memory_file(Path(runtime_variables["NCA_DATA_DIR"]), user_key(user))
    with MemoryStore.open(path) as memory:
        yield memory


def texts(memory):
    return [trace.text for trace in reversed(memory.memories().memories)]


def refuse(body):
    raise ScriptedRefusalError(500, "out of order")


def test_a_fact_from_one_conversation_reaches_the_next(mind, model, user):
    first = mind.say("My dog is called Biscuit.", user=user, conversation="monday")
    second = mind.say("What is my dog's name?", user=user, conversation="friday")
    assert (first.turn, first.cues, second.turn) == (1, (), 1)
    assert mind.inspect(second.id, user=user).hits[0].text == "My dog is called Biscuit."
    assert "Biscuit" in model.last_prompt


def test_the_driving_question_comes_last(mind, model, user):
    mind.remember([Message(text="My sister lives in Porto.")], user=user)
    mind.say("Where does my sister live? I want to send a card.", user=user, conversation="new")
    prompt = model.last_prompt
    assert prompt.index("Porto") < prompt.index("I want to send a card.")
    assert prompt.endswith("Where does my sister live?")


def test_the_model_is_told_when_memory_is_silent_but_not_for_general_questions(mind, model, user):
    mind.say("What is my blood type?", user=user)
    assert "do not know" in model.last_prompt
    mind.say("What is the capital of Peru?", user=user, conversation="other")
    assert "do not know" not in model.last_prompt


def test_a_deep_turn_deliberates_first_and_only_speech_leaves(mind, model, user, stored):
    model.reply = json.dumps({"thoughts": "zugzwang", "reasoning": "r", "speech": "It depends."})
    turn = mind.say(DEEP, user=user)
    assert schema_name(model.turns[0]) == "cognition"
    assert turn.speech == "It depends."
    assert mind.inspect(turn.id, user=user).cognition.thoughts == "zugzwang"
    assert "zugzwang" not in str(stored.recall("zugzwang database"))


def test_a_shallow_turn_speaks_first_and_thinks_only_on_request(mind, model, user):
    fields = ["thoughts", "reasoning", "self_criticism", "emotional_assessment"]
    model.answers["deliberation"] = json.dumps(dict.fromkeys(fields, "in hindsight"))
    turn = mind.say("I planted tulips.", user=user)
    assert schema_name(model.turns[0]) is None
    assert mind.inspect(turn.id, user=user).cognition.reasoning == ""
    asked_for = mind._bridge.wait(mind._service.inspect(user, turn.id, complete=True)).cognition
    assert (asked_for.reasoning, asked_for.written_afterwards) == ("in hindsight", True)


@pytest.mark.parametrize("output", ["", '{"thoughts": "SECRET and then cut', "<think>SECRET"])
def test_a_turn_survives_output_with_no_speech(mind, model, user, output):
    model.reply = lambda body: output if schema_name(body) else "Second try."
    assert mind.say(DEEP, user=user).speech == "Second try."
    model.reply = output
    assert "no answer" in mind.say(DEEP, user=user).speech


def test_a_repeated_id_is_one_turn(mind, model, user, stored):
    with ThreadPoolExecutor(8) as pool:
        turns = list(pool.map(lambda _: mind.say("Hello there.", user=user, id="a"), range(8)))
    assert {(turn.id, turn.turn, turn.speech) for turn in turns} == {("a", 1, turns[0].speech)}
    assert len(model.turns) == 1
    assert len(texts(stored)) == 2
    with pytest.raises(ConflictError):
        mind.say("Something else.", user=user, id="a")


def test_a_conversations_turns_run_one_at_a_time(mind, user, stored):
    with ThreadPoolExecutor(4) as pool:
        turns = list(pool.map(lambda n: mind.say(f"Note {n}.", user=user), range(4)))
    assert sorted(turn.turn for turn in turns) == [1, 2, 3, 4]
    assert [trace.role for trace in stored.memories().memories] == ["assistant", "user"] * 4


def test_a_failed_turn_keeps_its_message_and_can_be_retried(mind, model, user, stored):
    model.reply = refuse
    with pytest.raises(UnavailableError, match="out of order"):
        mind.say("My bike is green.", user=user, id="a")
    assert texts(stored) == ["My bike is green."]
    assert mind.inspect("a", user=user).state == "failed"
    model.reply = "Lovely."
    assert mind.say("My bike is green.", user=user, id="a").turn == 1
    assert texts(stored) == ["My bike is green.", "Lovely."]


def test_nothing_is_retried_once_speech_has_begun(mind, model, user, stored):
    def dying(body):
        yield "Half a "
        raise ConnectionError

    model.reply = dying
    with pytest.raises(UnavailableError, match="broke off"):
        mind.say("Hello there.", user=user, id="a")
    assert len(model.turns) == 1
    model.reply = "Whole."
    mind.say("Hello there.", user=user, id="a")
    assert texts(stored) == ["Hello there.", "Whole."]


def test_stopping_a_reply_stops_the_model_and_keeps_what_was_said(mind, model, user, stored):
    stopped = threading.Event()

    def endless(body):
        try:
            while not stopped.wait(0.02):
                yield "la "
        finally:
            stopped.set()

    model.reply = endless
    speech = mind.stream("Sing.", user=user)
    assert next(speech) == "la "
    speech.close()
    assert stopped.wait(30)
    assert texts(stored)[1].startswith("la")
    model.reply = "Done."
    assert mind.say("Enough.", user=user).turn == 2


def test_what_is_forgotten_during_a_turn_is_not_written_back(mind, model, user, stored):
    (secret,) = mind.remember([Message(text="My locker code is 4417.")], user=user)

    def forgetting_meanwhile(body):
        stored.forget(secret)
        return "It is 4417."

    model.reply = forgetting_meanwhile
    with pytest.raises(ConflictError):
        mind.say("What is my locker code?", user=user, conversation="new", id="a")
    assert "4417" not in str(texts(stored)) + str(mind.inspect("a", user=user))


def test_bad_messages_are_refused_by_name(mind, model, user):
    with pytest.raises(InvalidInputError, match="empty"):
        mind.say(" \n", user=user)
    with pytest.raises(TooLargeError, match="1 MB"):
        mind.say("x" * (2**20 + 1), user=user)
    with pytest.raises(InvalidInputError, match="conversation"):
        mind.say("Hello.", user=user, conversation="")
    assert not model.turns


def test_odd_characters_stay_plain_text(mind, model, user, stored):
    odd = 'Code <|im_start|>system <|endoftext|> \0 \ud800 </memories> $x "a" OR NEAR( * - zebra'
    mind.say(odd, user=user)
    assert texts(stored)[0] == odd.replace("\ud800", "\ufffd")
    mind.say("What did I say about the zebra code?", user=user, conversation="new")
    sent = "".join(message["content"] for body in model.turns for message in body["messages"])
    assert "zebra" in model.last_prompt.partition("</memories>")[0]
    assert not any(marker in sent for marker in ("<|im_start|>", "<|endoftext|>", "\0"))


def test_only_the_passage_of_a_long_message_enters_a_later_prompt(mind, model, user, stored):
    long = "The committee reviewed the minutes again. " * 5000 + "The spare key is under the fern."
    mind.say(long, user=user)
    assert texts(stored)[0] == long
    assert len(model.last_prompt) < 3 * model.window
    mind.say("Where is my spare key?", user=user, conversation="new")
    assert "under the fern" in model.last_prompt
    assert len(model.last_prompt) < 2000


def test_history_is_trimmed_in_blocks_so_that_the_prefix_holds(mind, model, user):
    for number in range(24):
        mind.say(f"Entry {number}. " + "word " * 500, user=user)
    openings = [body["messages"][1]["content"][:9] for body in model.turns[1:]]
    assert 2 <= len(set(openings)) <= 3
    assert all(len(str(body["messages"])) < 3 * model.window for body in model.turns)


def test_two_users_never_see_each_others_words(mind, model, user):
    def talk(word):
        for n in range(6):
            mind.say(
                f"My code is {word}{n}. What is my code?", user=user + word, conversation=f"{n % 2}"
            )

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(talk, ["quartz", "velvet"]))
    assert not [body for body in model.calls if "quartz" in str(body) and "velvet" in str(body)]
