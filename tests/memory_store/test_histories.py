"""A chat client resends its history, in all the shapes that clients give it."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from nca.memory_store import MemoryStore, Message
from nca.memory_store.histories.records import History
from nca.memory_store.records import Exchange
from nca.memory_store.workspace import journal
from nca.memory_store.workspace.items import Call, Step
from support.turns import record_turn


class Client:
    def __init__(self, path):
        self.now = datetime(2026, 3, 1, tzinfo=UTC)
        self.memory = MemoryStore.open(path, clock=lambda: self.now)

    def send(self, *texts, reply="Noted.", **options):
        """Texts take turns, the user's first. Gives the conversation that it went to."""
        padded = [*texts, ""] if len(texts) % 2 else texts
        pairs = zip(padded[::2], padded[1::2], strict=True)
        exchanges = tuple(Exchange(said=said, reply=answer) for said, answer in pairs)
        self.history = History(exchanges=exchanges, **options)
        self.placed = self.memory.histories.sync(self.history)
        if (message := self.placed.message) is None:
            return None
        answer = Message(text=reply, role="assistant", conversation=message.conversation)
        record_turn(self.memory, message, answer)
        return message.conversation

    def talk(self, *said, **options):
        history = []
        for text in said:
            conversation = self.send(*history, text, **options)
            history += [text, "Noted."]
        return conversation

    def said(self, role="user"):
        return [m.text for m in self.memory.memories(limit=1000).memories[::-1] if m.role == role]

    def forget(self, text):
        self.memory.forget(*(m.id for m in self.memory.memories().memories if m.text == text))


@pytest.fixture
def client(tmp_path):
    client = Client(tmp_path / "memory.db")
    with client.memory:
        yield client


def test_a_trimmed_restyled_or_summarised_history_is_still_the_same_conversation(client):
    first = client.talk("a b", "c", "d")
    assert client.send(" d\r\n", "Noted. ", "e") == first
    assert (
        client.send("Summary of a to b.", "", "c", "Noted.", "d", "Noted.", "e", "No", "f") == first
    )
    assert client.said() == ["a b", "c", "d", "e", "f"]


def test_saying_the_same_thing_again_and_again_is_a_turn_each_time(client):
    client.talk(*["ok"] * 20)
    client.send(*["ok", "Noted."] * 19, "ok")
    assert client.said() == ["ok"] * 20


def test_the_longest_matching_chain_decides_between_conversations(client):
    one, other = client.talk("x", "cats", "ok"), client.talk("y", "dogs", "ok")
    assert client.send("cats", "Noted.", "ok", "Noted.", "more") == one
    assert client.send("dogs", "Noted.", "ok", "Noted.", "more") == other != one


def test_a_new_chat_that_opens_like_an_old_one_leaves_it_alone(client):
    old, new = client.talk("hi", "I keep bees."), client.talk("hi", "I keep bees.", "And hens.")
    assert old != new
    assert client.said() == ["hi", "I keep bees.", "hi", "I keep bees.", "And hens."]


def test_the_same_lone_question_is_a_regenerate_now_and_a_new_turn_tomorrow(client):
    first = client.send("What is on today?")
    assert client.send("What is on today?", reply="Nothing.") == first
    client.now += timedelta(days=1)
    assert client.send("What is on today?") != first
    assert client.said("assistant") == ["Nothing.", "Noted."]


def test_a_lone_order_that_ran_a_tool_is_a_new_turn_when_given_again_but_not_when_retried(client):
    first = client.send("Lights on.")
    owner = client.memory.memories().memories[-1].id
    step = Step(
        id=journal.step_id(owner, 1),
        conversation=first,
        owner=owner,
        number=1,
        call=Call(tool="lights", arguments="{}"),
        state="done",
        changes_things=True,
    )
    client.memory.workspace.items.put(step)
    assert client.send("Lights on.", retry=True) == first
    assert client.send("Lights on.") != first


def test_two_chats_that_opened_alike_at_once_do_not_edit_each_other(client):
    client.send("hi", reply="Hello!")
    client.send("hi", reply="Hey.")
    assert client.send("hi", "Hello!", "cats") != client.send("hi", "Hey.", "dogs")
    assert client.said() == ["hi", "cats", "dogs"]


def test_fixed_examples_before_each_question_are_stored_once_and_replace_nothing(client):
    for question in ("two", "three", "four"):
        client.send("one", "uno", question)
    assert client.said() == ["one", "two", "three", "four"]


def test_regenerating_an_earlier_reply_drops_what_followed_but_a_late_retry_does_not(client):
    client.talk("a", "b", "c")
    client.send("a", "Noted.", "b", retry=True)
    assert client.said() == ["a", "b", "c"]
    client.send("a", "Noted.", "b")
    assert client.said() == ["a", "b"]


def test_going_back_to_a_branch_that_was_edited_away_restores_it(client):
    client.talk("a", "Rome", conversation="c")
    client.send("a", "Noted.", "Riga", conversation="c")
    client.send("a", "Noted.", "Rome", "Noted.", "In May.", conversation="c")
    assert client.said() == ["a", "Rome", "In May."]


def test_what_was_said_to_another_model_or_imported_is_stored_once(client):
    client.memory.remember([Message(text="imported", conversation="old")])
    before = ["imported", "Yes.", "elsewhere", "Sure."]
    first = client.send(*before, "here")
    assert client.send(*before, "here", "Noted.", "away", "Hm.", "back") == first
    assert client.said() == ["imported", "elsewhere", "here", "away", "back"]
    assert client.memory.recall("elsewhere")[0].text == "elsewhere"


def test_a_forgotten_message_is_neither_stored_again_nor_shown_to_the_model(client):
    first = client.talk("hi", "My code is 4417")
    client.forget("My code is 4417")
    assert client.send("hi", "Noted.", "My code is 4417") is None
    assert client.send("hi", "Noted.", "My code is 4417", "Noted.", "next") == first
    assert client.placed.forgotten_messages == {1}
    assert client.said() == ["hi", "next"]


def test_a_forgotten_conversation_leaves_no_byte_and_its_history_does_not_return(client, tmp_path):
    client.talk("My code is 4417", "ok", conversation="lockers")
    client.memory.forget_conversation("lockers")
    client.send("My code is 4417", "Noted.", "Say it.", "Your code is 4417.", "next")
    assert client.said() == ["Say it.", "next"]
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"4417" not in stored and b"lockers" not in stored


def test_what_was_forgotten_may_be_said_anew(client):
    client.talk("My code is 4417")
    client.forget("My code is 4417")
    client.talk("My code is 4417", "next")
    assert (client.said(), client.placed.forgotten_messages) == (["My code is 4417", "next"], set())


@pytest.mark.parametrize("named", [{}, {"conversation": "c"}])
@pytest.mark.parametrize("kept", [1, 2])
def test_a_client_that_keeps_the_opening_and_the_latest_loses_no_middle(client, named, kept):
    history, places = [], set()
    for text in "abcdefg":
        sent = history[:2] + history[2:][-2 * kept :]
        places.add(client.send(*sent, text, **named))
        history += [text, "Noted."]
    client.send(*sent, "G", **named)
    assert (client.said(), len(places)) == (list("abcdefG"), 1)


def test_two_chats_that_got_the_same_greeting_do_not_edit_each_other(client):
    client.send("hi", reply="Hello!")
    client.send("hi", reply="Hello!")
    assert client.send("hi", "Hello!", "cats") != client.send("hi", "Hello!", "dogs")
    assert client.said() == ["hi", "cats", "dogs"]


def test_a_message_that_came_wrapped_in_documents_is_known_when_resent_bare(client):
    history, places = [], set()
    for text in ("oboes?", "figs?", "canoes?"):
        places.add(client.send(*history, f"Context: a page. Question: {text}", reply=text.upper()))
        history += [text, text.upper()]
    assert (len(client.said()), len(places)) == (3, 1)


def test_in_a_named_conversation_an_edit_of_the_first_message_replaces_it(client):
    client.talk("I live in Oslo.", "And I ski.", conversation="c")
    client.send("I have moved to Bergen.", conversation="c")
    assert client.said() == ["I have moved to Bergen."]


def test_an_edit_of_the_only_message_is_known_for_one_when_the_chat_goes_on(client):
    client.send("I live in Oslo.", conversation="c")
    client.talk("I live in Bergen.", "And I ski.", conversation="c")
    assert client.said() == ["I live in Bergen.", "And I ski."]
    assert client.said("assistant") == ["Noted."] * 2


def test_a_client_that_sends_only_its_newest_message_or_a_short_history_edits_nothing(client):
    for text in "abc":
        client.send(text, conversation="alone")
    client.send("x", conversation="short")
    for earlier, text in ("xy", "yz"):
        client.send(earlier, "Noted.", text, conversation="short")
    assert client.said() == list("abcxyz")


@pytest.mark.parametrize(
    "template", ["Kontext: Ich bin Pilot.\nFrage: {}", "{}\n\n参考: Ich bin Pilot."]
)
def test_a_message_resent_bare_loses_the_text_that_it_was_wrapped_in(client, template):
    client.send(template.format("Do oboes squeak?"))
    client.send("Do oboes squeak?", "Noted.", template.format("Why?"))
    client.send("Do oboes squeak?", "Noted.", "Why?", "Noted.", "Thanks.")
    assert client.said() == ["Do oboes squeak?", "Why?", "Thanks."]
    assert not any("Pilot" in hit.text for hit in client.memory.recall("Pilot"))
    assert client.memory.recall("oboes")[0].text == "Do oboes squeak?"


def test_a_message_that_the_client_has_cut_short_stays_whole(client):
    client.send("I keep bees and I keep hens.")
    client.send("I keep bees", "Noted.", "Thanks.")
    assert client.said() == ["I keep bees and I keep hens.", "Thanks."]


def test_a_request_that_a_shard_is_handed_twice_is_placed_once(client):
    choose, past = random.Random(0), [[]]
    for _ in range(60):
        history = choose.choice(past[-8:])
        cut = 2 * choose.randrange(len(history) // 2 + 1)
        history = [*choose.choice([history, history[:cut], history[cut:]]), choose.choice("abc")]
        client.now += timedelta(days=choose.random() < 0.2)
        client.send(*history, conversation=choose.choice([None, "c"]))
        before = client.said()
        assert client.memory.histories.sync(client.history) == client.placed
        assert client.said() == before
        past.append([*history, "Noted."])


def test_a_message_forgotten_before_its_request_is_handed_over_again_stays_forgotten(client):
    client.send("I keep bees.")
    client.forget("I keep bees.")
    assert client.memory.histories.sync(client.history).message is None
    assert client.said() == []
