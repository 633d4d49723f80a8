import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from nca.eval.rig import Rig
from nca.memory_store.errors import UnavailableError
from nca.runtime.loop.perception.head_start import HeadStart
from nca.runtime.loop.perception.refinement import refining_within

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def test_a_message_is_perceived_once_and_without_waiting_for_the_log(rigs, monkeypatch):
    steps, perceive, mark = [], Rig._perceive, HeadStart.percept_of

    async def noted(rig, text, at):
        steps.append("perceived")
        return await perceive(rig, text, at)

    monkeypatch.setattr(Rig, "_perceive", noted)
    monkeypatch.setattr(HeadStart, "percept_of", lambda *a: steps.append("logged") or mark(*a))
    rigs().say("I fly to Oslo tomorrow.")
    assert steps == ["perceived", "logged"]


def test_a_message_is_kept_though_perception_is_down(rigs, monkeypatch):
    async def down(*_):
        raise UnavailableError("Perception is down.")

    monkeypatch.setattr(Rig, "_perceive", down)
    rig = rigs()
    with pytest.raises(UnavailableError, match="Perception is down"):
        rig.say("I fly to Oslo tomorrow.")
    assert [one.text for one in rig.store.memories().memories] == ["I fly to Oslo tomorrow."]


def test_the_percept_is_of_the_time_in_the_log():
    async def perceive(text, at):
        return text, at

    async def story():
        async with HeadStart(perceive) as perception:
            perception.begin("Tomorrow, then.", NOON + timedelta(days=1))
            return await perception.percept_of("Tomorrow, then.", NOON)

    assert asyncio.run(story()) == ("Tomorrow, then.", NOON)


@pytest.mark.parametrize(("is_late", "question"), [(False, "Where is Tomasz?"), (True, "And him?")])
def test_a_chat_model_is_asked_only_once_the_message_is_logged(rigs, is_late, question):
    rig, logged = rigs(perception={"deadline_seconds": 0.05}), []

    async def ask(_, shape, **parts):
        logged.append(rig.store.memories().memories[0].text)
        if is_late:
            await asyncio.Event().wait()
        return shape(kind="question", driving_question=question, personal=True, entities=[])

    rig.loop._refine = refining_within(0.05 if is_late else 600, ask)
    rig.say("Priya knows Tomasz.")
    assert rig.inspect(rig.say("And him?")).perception.driving_question == question
    assert logged == ["And him?"]
