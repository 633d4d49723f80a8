import io

import pytest

from nca.memory_store import Message
from nca.memory_store.browsing.memories import Browsing
from nca.memory_store.errors import NotFoundError

CHAT = "chat-0123abcdefghj"


def said(memory, *texts, conversation=CHAT):
    return memory.remember([Message(text=text, conversation=conversation) for text in texts])


def titled(memory):
    return [one.title for one in memory.conversations()]


def imported(memory, data):
    memory.import_file(io.BytesIO(data))
    return titled(memory)


def test_a_conversation_is_known_by_its_first_telling_message_while_that_lasts(memory):
    _, plan, _ = said(memory, "Hi!", "Plan my week\nin Lisbon.", "Trams or " + "buses " * 20)
    assert titled(memory) == ["Plan my week in Lisbon"]
    memory.forget(plan)
    assert titled(memory) == ["Trams or " + "buses " * 7 + "buses…"]


@pytest.mark.parametrize(
    ("name", "title"), [("Taxes 2026", None), ("4 Mar 2026, 09:30", "I owe the dentist")]
)
def test_a_name_that_somebody_chose_needs_no_title(memory, name, title):
    said(memory, "I owe the dentist.", conversation=name)
    assert titled(memory) == [title]


def test_a_given_title_survives_export_and_goes_with_its_words(memory, knowledge, other, tmp_path):
    _, weather, priya = said(memory, "I need a present.", "It is raining.", "Priya likes clay.")
    knowledge.file.titles.rename(CHAT, " For  Priya ")
    memory.export(file := tmp_path / "export.jsonl")
    assert imported(other, file.read_bytes()) == ["For Priya"]
    memory.forget(weather)
    assert titled(memory) == ["For Priya"]
    memory.forget(priya)
    assert titled(memory) == imported(memory, file.read_bytes()) == ["I need a present"]


def test_a_given_title_goes_with_its_conversation_or_when_it_is_blanked(memory, knowledge):
    said(memory, "I need a present.")
    for title, shown in (("Gift", "Gift"), (" ", "I need a present"), ("Gift", "Gift")):
        knowledge.file.titles.rename(CHAT, title)
        assert titled(memory) == [shown]
    memory.forget_conversation(CHAT)
    with pytest.raises(NotFoundError):
        knowledge.file.titles.rename(CHAT, "Gift")
    said(memory, "The boiler leaks.")
    assert titled(memory) == ["The boiler leaks"]


@pytest.mark.parametrize(
    ("query", "found"),
    [("ÉLYS may", ["trip"]), ("TRI", ["trip"]), ("[2]*", ["code"]), ("?", []), ("may a[2", [])],
)
def test_every_word_of_a_search_is_in_the_title_or_a_message(memory, knowledge, query, found):
    said(memory, "The élysée tour.", "It is in May.", conversation="trip")
    said(memory, "Use a[2]*3.", conversation="code")
    assert [one.name for one in Browsing(knowledge).conversations(query)] == found
