import json
import os
import signal

import pytest
from redis import Redis, RedisError

from nca import subminds
from nca.eval.scripted import schema_name
from nca.memory_store import Message
from nca.memory_store.storage.paths import user_key
from nca.runtime.cluster.run_folder import RunFolder
from support.commands import eventually, run_nca

FRIEND = "My friend Priya works at Novartis."
INVENTION = "Your cat is called Whiskers."


@pytest.fixture
def actors(mind):
    return lambda: {a.name: a for a in mind._bridge.wait(mind._service.status()).actors}


@pytest.fixture
def redis(mind):
    with Redis.from_url(RunFolder(mind._service.settings.data_dir).contact().redis_url) as client:
        yield client


@pytest.fixture
def heard_from(redis, user):
    """Waits until so many subminds have posted on the user's last turn."""

    def posted():
        entries = [e for key in redis.keys(f"*:cues:{user_key(user)}:*") for e in redis.xrange(key)]
        return {json.loads(fields[b"json"])["submind"] for _, fields in entries}

    return lambda count=6: eventually(lambda: len(posted()) >= count)


def give_two_subminds_cause(mind, model, user):
    """A friend who works where the user would like to, and a reply that invents a pet."""
    model.reply = INVENTION
    mind.remember([Message(text=FRIEND, conversation="earlier")], user=user)
    return mind.say("I'm thinking of applying to Novartis.", user=user)


def test_every_actor_is_its_own_process(actors):
    expected = {"perception", "memory:0", "reasoner", *(f"submind:{n}" for n in subminds.NAMES)}
    running = actors()
    assert set(running) == expected
    assert len({actor.pid for actor in running.values()} - {os.getpid(), None}) == 9


def test_cues_arrive_one_turn_late_and_once(mind, model, user, heard_from):
    first = give_two_subminds_cause(mind, model, user)
    heard_from()
    second = mind.say("The weather is mild.", user=user)
    assert first.cues == ()
    origins = {(cue.submind, cue.from_turn) for cue in second.cues}
    assert {("knowledge_graph", 1), ("metacognition", 1)} <= origins
    assert all(cue.text in model.last_prompt for cue in mind.inspect(second.id, user=user).cues)
    heard_from()
    assert not [cue for cue in mind.say("Indeed.", user=user).cues if cue.from_turn == 1]


def test_a_lead_costs_one_call_whose_verdict_becomes_the_cue(mind, model, user, redis, heard_from):
    model.answers["submind"] = json.dumps({"note": "No cat.", "evidence": [], "verdict": "yes"})
    model.reply = INVENTION
    mind.say("What is my cat called?", user=user)
    keys = f"*:cues:{user_key(user)}:*"
    eventually(lambda: "No cat." in str([redis.xrange(key) for key in redis.keys(keys)]))
    heard_from()
    assert len([b for b in model.calls if schema_name(b) == "submind" and "my cat" in str(b)]) == 1
    mind.say("Right.", user=user)
    assert 'You noticed: "No cat."' in model.last_prompt


def test_the_stream_of_turns_carries_no_text_and_no_names(mind, user, redis):
    mind.say("The password is xylophone.", user=user, conversation="private")
    stream = f"{mind._service.settings.namespace}:turns"
    carried = str(redis.xrange(stream))
    assert user_key(user) in carried
    assert not any(word in carried for word in ("xylophone", "private", user))
    eventually(lambda: len(redis.xinfo_groups(stream)) == 6)


@pytest.mark.parametrize("through", ["command", "shard"])
def test_forgetting_takes_cues_out_of_redis(
    mind, model, user, redis, heard_from, runtime_variables, through
):
    model.reply = "Your locker code is 4417."
    mind.say("What is my locker code?", user=user)
    heard_from()

    def carried():
        return str([redis.xrange(key) for key in redis.keys(f"*:{user_key(user)}:*")])

    assert "4417" in carried()
    if through == "command":
        assert run_nca("forget", "--all", "--user", user, **runtime_variables).returncode == 0
    else:
        mind._bridge.wait(mind._service.memory(user).forget_all())
    assert "4417" not in carried()


def test_a_frozen_submind_holds_up_nothing(mind, model, user, actors, heard_from):
    frozen = actors()["submind:knowledge_graph"].pid
    os.kill(frozen, signal.SIGSTOP)
    try:
        give_two_subminds_cause(mind, model, user)
        heard_from(5)
        cued = {cue.submind for cue in mind.say("The weather is mild.", user=user).cues}
    finally:
        os.kill(frozen, signal.SIGCONT)
    assert "metacognition" in cued
    assert "knowledge_graph" not in cued


@pytest.mark.parametrize("name", ["submind:knowledge_graph", "memory:0", "reasoner", "perception"])
def test_a_killed_actor_comes_back(mind, model, user, actors, heard_from, name):
    killed = actors()[name].pid
    os.kill(killed, signal.SIGKILL)
    if name.startswith("submind"):
        assert mind.say("Hello there.", user=f"{user}-meanwhile").speech
    eventually(lambda: (now := actors()[name]).alive and now.pid != killed)
    give_two_subminds_cause(mind, model, user)
    heard_from()
    assert "knowledge_graph" in {cue.submind for cue in mind.say("Right.", user=user).cues}


def test_losing_redis_costs_only_cues(mind, user, redis, heard_from):
    os.kill(redis.info()["process_id"], signal.SIGKILL)
    assert mind.say("Hello there.", user=f"{user}-meanwhile").speech
    eventually(lambda: _answers(redis))
    mind.say("Priya works at Novartis.", user=user)
    heard_from()


def _answers(redis):
    try:
        return redis.ping()
    except RedisError:
        return False
