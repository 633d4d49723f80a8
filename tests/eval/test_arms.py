import asyncio
import re

import pytest

from nca.eval.arms import answering, stuffing
from nca.eval.arms.records import ARMS, BASELINES, Case
from nca.eval.datasets import life_file, load
from nca.eval.datasets.records import Exchange
from nca.eval.jobs.pool import Failure, attempt
from nca.eval.scripted import ScriptedRefusalError
from nca.runtime.models.tokens import estimate

(LIFE,) = load(life_file("renske")).histories
SHORT_LIFE = LIFE.model_copy(update={"messages": LIFE.messages[10:30]})


def prepare(lab, source, history=SHORT_LIFE):
    return asyncio.run(attempt(answering.prepare, lab, (history, source)))


def ask(lab, arm, text, history=SHORT_LIFE, lead_in=None):
    before = (Exchange(said=lead_in, reply="I'm listening."),) if lead_in else ()
    question = LIFE.questions[0].model_copy(update={"text": text, "lead_in": before})
    asked = Case(history, question), arm, prepare(lab, ARMS[arm].source, history)
    return asyncio.run(attempt(answering.answer, lab, asked))


def with_card(lab, **changes):
    return lab.model_copy(update={"card": lab.card.model_copy(update=changes)})


def whole(body):
    return "\n".join(message["content"] for message in body["messages"])


def refuse(body):
    raise ScriptedRefusalError(500, "out of order")


def test_every_arm_gets_the_same_instructions_lead_in_and_seed(lab, server):
    prompts = {}
    for arm in ("nca", *BASELINES):
        answer = ask(lab, arm, "Where is Dad's spare key?", lead_in="I'm locked out.")
        assert answer.text == "Noted, thank you."
        prompts[arm] = server.turns[-1]
    instructions = lab.phrase.system(None, [], LIFE.questions[0].at).text.split("\n\n")
    for body in prompts.values():
        system, lead_in, reply, question = (message["content"] for message in body["messages"])
        assert all(part in system for part in instructions)
        assert "Tuesday, 1 April 2025" in system
        assert (lead_in, reply, body["seed"]) == ("I'm locked out.", "I'm listening.", 7)
        assert question.endswith("Where is Dad's spare key?")
    assert {arm for arm in prompts if "blue buoy" in whole(prompts[arm])} == {
        "nca",
        "raw",
        "hybrid",
    }
    assert "[29 January 2025] Noted" in whole(prompts["notes"])


def test_a_question_leaves_nothing_behind_for_the_next(lab, server):
    memory = lab.folder / prepare(lab, "memory").content
    before = memory.read_bytes()
    server.reply = "Under the zeppelin."
    ask(lab, "nca", "Where is the spare key?", lead_in="I moved the spare key to the zeppelin.")
    ask(lab, "nca", "Where is the spare key?")
    assert "zeppelin" not in whole(server.turns[-1])
    assert memory.read_bytes() == before


def test_each_ablation_takes_its_mechanism_out_of_the_prompt(lab, server):
    def prompt(arm, text, lead_in=None):
        for cached in (lab.folder / "calls").glob("*"):
            cached.unlink()
        ask(lab, arm, text, LIFE, lead_in)
        return whole(server.turns[-1])

    grief = "My father died this morning and I am heartbroken. I can't stop crying."
    week, plan = "What is the capital of Peru?", "I'm planning a trip to Toronto."
    for arm, sign, said in [
        ("no-gate", "heavy moment", [grief]),
        ("no-density", "be complete", ["List everything I told you about Joris."]),
        ("no-subminds", "ties the user", [week, plan]),
        ("no-graph", "ties the user", [week, plan]),
        ("strict-ntas", "blue buoy", ["Where is Dad's spare key?"]),
    ]:
        assert sign in prompt("nca", *said), arm
        assert sign not in prompt(arm, *said), arm
    assert len(prompt("no-consolidation", "Hello!")) < len(prompt("nca", "Hello!"))
    faded = "I get through a whole shift on coffee and liquorice."
    assert "a bag of liquorice" not in prompt("nca", faded).partition("Today is")[2]
    assert "a bag of liquorice" in prompt("no-ntas", faded).partition("Today is")[2]


def test_the_raw_history_keeps_the_newest_that_fits_the_window(lab, server):
    ask(with_card(lab, window=1500), "raw", "What is new?", LIFE)
    prompt = whole(server.turns[-1])
    assert 900 < estimate(prompt) < 1500 * 0.75
    assert LIFE.messages[-1].text in prompt
    assert LIFE.messages[0].text not in prompt


def test_notes_read_everything_and_are_condensed_again_to_fit(lab, server):
    small = with_card(lab, window=1500)
    server.reply = lambda body: f"Note {len(server.calls)}." + " More of the same." * 18
    notes = prepare(small, "notes", LIFE).content
    assert all(message.text in "".join(map(whole, server.calls)) for message in LIFE.messages)
    assert estimate(notes) <= stuffing.room(small)
    assert notes.startswith("[6 January 2025] Note 9.")


def test_notes_that_just_overflow_ncas_budget_are_condensed_to_fill_it(lab, server):
    def as_long_as_allowed(body):
        words = int(re.search(r"in (\d+) words", body["messages"][-1]["content"])[1])
        return "Also more. " * (words // 2) + "Overlong." * 20 * (len(server.calls) <= 40)

    many = [m.model_copy(update={"conversation": str(n // 2)}) for n, m in enumerate(LIFE.messages)]
    roomy = with_card(lab, window=128_000)
    server.reply = as_long_as_allowed
    notes = prepare(roomy, "short notes", LIFE.model_copy(update={"messages": many})).content
    assert len(server.calls) > 40
    assert roomy.budget.memory / 2 < estimate(notes) <= roomy.budget.memory


def test_plain_retrieval_gets_the_tokens_that_nca_may_use(lab, server):
    small = with_card(lab, embedded=True, window=4096)
    ask(small, "hybrid", "Where is Dad's spare key?", LIFE)
    retrieved = server.last_prompt.partition("\n\n")[0]
    assert "blue buoy" in retrieved
    room = small.budget.memory
    assert estimate(retrieved) == pytest.approx(room, abs=30)


def test_a_rerun_makes_no_call_and_another_seed_does(lab, server):
    first = [ask(lab, arm, "Who is Sander?") for arm in ("nca", "notes")]
    server.reset()
    for memory in (lab.folder / "memories").iterdir():
        memory.unlink()
    again = [ask(lab, arm, "Who is Sander?") for arm in ("nca", "notes")]
    assert server.calls == []
    assert [one.spend.prompt_tokens for one in again] == [one.spend.prompt_tokens for one in first]
    ask(lab.model_copy(update={"seed": 8}), "raw", "Who is Sander?")
    assert len(server.calls) == 1


@pytest.mark.parametrize("arm", ["nca", "raw"])
@pytest.mark.parametrize("reply", [refuse, "", "<think>Hm.</think>"])
def test_a_refusal_or_silence_is_a_failure_that_the_next_run_retries(lab, server, arm, reply):
    server.reply = reply
    assert isinstance(ask(lab, arm, "Who is Sander?"), Failure)
    server.reply = "Your brother."
    assert ask(lab, arm, "Who is Sander?").text == "Your brother."


def test_a_memory_whose_sleep_lost_a_call_is_neither_asked_nor_kept(lab, server):
    server.answers = dict.fromkeys(("reading", "story", "reflection"), refuse)
    assert "out of order" in ask(lab, "nca", "Who is Sander?").reason
    server.reset()
    assert ask(lab, "nca", "Who is Sander?").text
    assert len(server.calls) > len(server.turns)
