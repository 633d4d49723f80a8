import asyncio
import json

import pytest

from nca.eval.scripted import schema_name
from nca.runtime.loop.records import Thoughts
from nca.runtime.upkeep.late_cognition import write_late_cognition
from support.local import answering
from support.rigs import whole

DEEP = "Why should I choose Postgres over SQLite for the ferry timetable?"
ADVICE = "Choose Postgres for the ferry timetable, since many clerks write at once."
LATER = "What did you say about Postgres and the ferry timetable?"


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_a_thinking_models_reasoning_is_its_block(rigs, model, field):
    rig = rigs()
    model.reply = [{field: "Many clerks, "}, {field: "so many writers."}, ADVICE]
    turn = rig.say("I am building a ferry timetable.")
    cognition = rig.inspect(turn).cognition
    assert (turn.speech, cognition.thoughts) == (ADVICE, "Many clerks, so many writers.")
    assert not cognition.written_afterwards
    rig.say(DEEP)
    assert schema_name(model.turns[-1]) is None


def test_thoughts_written_on_request_say_so_and_are_never_recalled(rigs, model):
    rig = rigs()
    model.reply = ADVICE
    turn = rig.say("I am building a ferry timetable.")
    assert rig.inspect(turn).cognition.reasoning == ""
    hindsight = answering(**dict.fromkeys(Thoughts.model_fields, "zugzwang"))
    asyncio.run(write_late_cognition(turn.id, None, rig.memory, hindsight))
    cognition = rig.inspect(turn).cognition
    assert (cognition.reasoning, cognition.written_afterwards) == ("zugzwang", True)
    rig.say(LATER, "another")
    assert "many clerks" in whole(model.turns[-1])
    assert "zugzwang" not in whole(model.turns[-1])


def test_thoughts_from_before_the_reply_are_kept_as_such(rigs, model):
    rig = rigs()
    model.reply = json.dumps({"reasoning": "zugzwang", "speech": ADVICE})
    cognition = rig.inspect(rig.say(DEEP)).cognition
    assert (cognition.reasoning, cognition.written_afterwards) == ("zugzwang", False)
    assert "written_afterwards" not in json.dumps(model.turns[-1])


def test_unmarked_thoughts_on_a_turn_that_spoke_first_came_afterwards(rigs):
    rig = rigs()
    turn = rig.say("I planted tulips.")
    row, epoch, _ = rig.store.turns.get(turn.id)
    unmarked = Thoughts(reasoning="from a format 6 file").model_dump_json()
    rig.store.turns.add_deliberation(row.key, epoch, unmarked)
    assert rig.inspect(turn).cognition.written_afterwards
