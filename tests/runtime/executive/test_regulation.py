import asyncio
from datetime import timedelta
from random import Random

import pytest

from nca.eval.scripted import ScriptedRefusalError, schema_name
from nca.memory_store import Message
from nca.memory_store.clock import system_clock
from nca.memory_store.errors import PreemptedError, StorageError
from nca.memory_store.workspace.outcomes import FADING, learn
from nca.runtime.executive.regulation.check_in import check_in
from nca.runtime.executive.regulation.drives import read_drives
from nca.runtime.executive.regulation.routing import choose
from nca.runtime.loop.feedback import give_feedback
from nca.runtime.models.gpu.nvml import Gpu
from nca.runtime.models.gpu.strain import GpuWatch
from nca.runtime.models.scheduler import Scheduler
from nca.runtime.settings import BackgroundSettings, DriveSettings
from support.model import RecordingModel


@pytest.fixture
def light():
    with RecordingModel() as server:
        yield server


def gpu(celsius=50, free=4e9):
    return Gpu(index=0, uuid="a", name="card", total_bytes=8e9, free_bytes=free, celsius=celsius)


def drives(rig, gpus=()):
    return {
        one.name: one
        for one in read_drives(rig.store.activity.current(), gpus, rig.settings.drives, 0.6)
    }


def checked_in(rig):
    return rig.wait(check_in(rig.memory, rig.settings.drives))


def judge(rig, turn, good):
    return rig.wait(give_feedback(rig.memory, turn.id, turn.conversation, good=good))


@pytest.mark.parametrize("better", ["reasoner", "light"])
def test_routing_finds_the_better_model_and_follows_a_swap(better):
    models, shares = ["reasoner", "light"], []
    for seed in range(20):
        random, expected, best, right = Random(seed), {}, better, []
        for outcome in range(400):
            if outcome == 200:
                (best,) = set(models) - {best}
            chosen = choose(models, expected, random)
            learn(expected, chosen, random.random() < (0.8 if chosen == best else 0.4), FADING)
            right.append(chosen == best)
        shares.append((sum(right[100:200]), sum(right[300:]), sum(right[:200]) / 2))
    means = [sum(column) / len(column) for column in zip(*shares, strict=True)]
    assert min(means) >= 90


def test_feedback_moves_one_domain_to_the_other_model(rigs, model, light):
    rig = rigs(light=light)
    model.reply, light.reply = "wrong", "right"
    replies = []
    for number in range(25):
        turn = rig.say(f"What does Python function number {number} return?", str(number))
        judge(rig, turn, turn.speech == "right")
        replies.append(turn.speech)
    assert replies[0] == "wrong"
    assert replies[-10:].count("right") >= 8
    assert rig.say("What is the capital of Peru?").speech == "wrong"


def test_a_recall_that_disappoints_gives_way_to_a_deeper_one(rigs):
    rig = rigs()
    plans = []
    for number in range(20):
        turn = rig.say("Where did I park?", str(number))
        plans.append(rig.inspect(turn).plan.recall)
        judge(rig, turn, plans[-1] == "deeper")
    assert plans[0] == "usual"
    assert plans[-8:].count("deeper") >= 6


def test_being_corrected_lowers_confidence_in_that_domain_alone(rigs, model):
    rig = rigs()
    first = rig.say("What is 17 * 23?")
    rig.say("No, that's wrong.")
    second = rig.say("What is 19 * 21?")
    assert "often been wrong" not in model.last_prompt
    assert judge(rig, second, False).prediction_error == -second.confidence
    assert rig.say("What is 12 * 12?").confidence < second.confidence < first.confidence
    assert "often been wrong about calculations" in model.last_prompt
    assert rig.say("What is the capital of Peru?").confidence == first.confidence


def test_a_second_verdict_replaces_the_first(rigs):
    rig = rigs()
    turn = rig.say("What is the capital of Peru?")
    for _ in range(3):
        judge(rig, turn, False)
    assert judge(rig, turn, True).confidence > turn.confidence


def test_thanks_gets_a_quick_turn_and_a_hard_question_the_full_one(rigs, model, light):
    rig = rigs(light=light, tools={"memory": True})
    rig.say("thanks")
    assert (len(model.turns), "tools" in light.turns[-1]) == (0, False)
    rigs(light=light).say("Why does ice float, and what follows for lakes?")
    assert schema_name(model.turns[-1]) == "cognition"


def test_the_reasoner_steps_in_for_a_light_model_that_is_down(rigs, model, light):
    def down(body):
        raise ScriptedRefusalError(500, "down")

    light.reply, model.reply = down, "You're welcome."
    assert rigs(light=light).say("thanks").speech == "You're welcome."


def test_a_spent_budget_prefers_the_light_model_until_the_next_day(rigs, model, light):
    rig = rigs(light=light, drives={"daily_tokens": 100})
    model.reply, light.reply = "dear", "cheap"
    assert [rig.say("Name a river.").speech for _ in range(2)] == ["dear", "cheap"]
    assert drives(rig)["budget"].is_acting
    rig.now = system_clock() + timedelta(days=1)
    assert rig.say("Name a river.").speech == "dear"


def test_the_mirror_follows_the_users_manner_and_keeps_their_wish(rigs, model):
    rig = rigs()
    for text in ("lol ok", "gonna nap btw", "haha nice cat"):
        rig.say(text)
    assert "a sentence or two" in model.last_prompt
    assert "casual tone" in model.last_prompt
    rig.say("I prefer detailed answers.")
    rig.say("Name a river.", "another day")
    assert "fuller" in model.last_prompt


def test_a_silence_brings_a_check_in_about_what_was_coming(rigs):
    rig = rigs()
    rig.say("I have my driving test tomorrow.")
    assert checked_in(rig) is None
    rig.now = system_clock() + timedelta(days=4)
    assert drives(rig)["contact"].level == 10
    assert checked_in(rig).text.endswith('test tomorrow." How did it go?')
    rig.say("I passed!")
    assert checked_in(rig) is None


def test_a_filling_disk_warns_and_then_refuses_but_still_forgets(rigs):
    rig = rigs(memory={"disk": {"warn_mb": 1e12}})
    (id,) = rig.store.remember([Message(text="My van is white.")])
    assert drives(rig)["disk"].is_acting

    rig = rigs(memory={"disk": {"warn_mb": 1e12, "refuse_mb": 1e12}})
    with pytest.raises(StorageError, match="nearly full"):
        rig.say("My van is teal now.")
    assert [hit.id for hit in rig.store.recall("van")] == [id]
    assert rig.store.forget(id).memories == 1


def test_no_gpu_is_absent_and_not_zero(rigs):
    rig = rigs()
    assert drives(rig)["gpu"].level is None
    assert drives(rig, [gpu(celsius=30)])["gpu"].level == pytest.approx(0.2)


@pytest.mark.parametrize(("card", "pauses"), [(gpu(), 0), (gpu(celsius=90), 1), (gpu(free=5e7), 1)])
def test_a_hot_or_full_gpu_pauses_background_work(card, pauses):
    async def tried():
        watch = GpuWatch(DriveSettings(), lambda: [card])
        try:
            await Scheduler(BackgroundSettings(), watch.strained).background(
                lambda: asyncio.sleep(0)
            )
        except PreemptedError:
            return 1
        return 0

    assert asyncio.run(tried()) == pauses
