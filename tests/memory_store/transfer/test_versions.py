"""Branches, titles, and a second export of the same chats."""

import pytest

from nca.memory_store import Message
from support.exports import MARCH_4, chatgpt, claude, document, exported, listed, load, node

WALNUTS = ["I am allergic to walnuts.", "No walnuts, then."]
PEANUTS = ["I am allergic to peanuts.", "No peanuts, then."]
CASHEWS = ["I am allergic to cashews.", "No cashews, then."]


def branch(id, texts, at):
    return node(f"u{id}", "root", "user", texts[0], at) | node(
        f"a{id}", f"u{id}", "assistant", texts[1], at + 1
    )


def chat(nodes, current, title="Allergies", **extra):
    return document([chatgpt(mapping=nodes, current_node=current, title=title, **extra)])


FIRST, SECOND = branch(1, WALNUTS, MARCH_4), branch(2, PEANUTS, MARCH_4 + 60)
OLD = chat(FIRST, "a1", "Walnut allergy")
NEWER = {
    "with the old branch": chat(FIRST | SECOND, "a2"),
    "without it": chat(SECOND, "a2"),
    "under the same ids": chat(branch(1, PEANUTS, MARCH_4 + 60), "a1"),
}


def titles(memory):
    return [conversation.title for conversation in memory.conversations()]


def known(memory):
    hits = sorted(hit.text for hit in memory.recall("allergic to walnuts or peanuts"))
    return listed(memory), hits, [fact.text for fact in memory.facts()], titles(memory)


@pytest.mark.parametrize("newer", NEWER.values(), ids=NEWER)
def test_the_newer_export_holds_in_either_order(memory, other, open_memory, newer):
    load(alone := open_memory("alone"), newer)
    load(memory, OLD)
    before, lines = known(memory), exported(memory)
    report = load(memory, newer)
    assert (report.stored, report.replaced) == (2, 2)
    load(other, newer)
    assert load(other, OLD).stored == load(memory, OLD).stored == 0
    assert known(memory) == known(other) == known(alone)
    assert listed(memory) == PEANUTS

    memory.forget_import(report.id)
    assert (known(memory), exported(memory)) == (before, lines)


def test_a_branch_that_the_user_went_back_to_returns(memory):
    load(memory, OLD)
    load(memory, chat(FIRST | SECOND, "a2"))
    report = load(memory, chat(FIRST | SECOND, "a1", update_time=MARCH_4 + 600))
    assert listed(memory) == WALNUTS
    assert memory.recall("allergic to walnuts")[0].text == WALNUTS[0]
    memory.forget_import(report.id)
    assert listed(memory) == PEANUTS


def test_undoing_the_middle_one_of_three_exports_revives_nothing(memory):
    load(memory, OLD)
    middle = load(memory, chat(SECOND, "a2"))
    last = load(memory, chat(branch(3, CASHEWS, MARCH_4 + 120), "a3"))
    memory.forget_import(middle.id)
    assert listed(memory) == CASHEWS
    memory.forget_import(last.id)
    assert listed(memory) == WALNUTS


def test_a_newer_export_leaves_what_was_said_here_in_that_conversation(memory):
    load(memory, OLD)
    memory.remember([Message(text="And to figs.", id="mine", conversation="chatgpt:c1")])
    load(memory, chat(SECOND, "a2"))
    assert listed(memory) == [*PEANUTS, "And to figs."]
    assert load(memory, chat(SECOND, "a2", "Renamed")).replaced == 0
    assert titles(memory) == ["Renamed"]


@pytest.mark.parametrize("root", [None, "00000000-0000-4000-8000-000000000000"])
@pytest.mark.parametrize(("leaf", "shown"), [(None, PEANUTS), ("a1", WALNUTS)])
def test_claude_gives_only_the_current_branch(memory, root, leaf, shown):
    links = [("u1", root), ("a1", "u1"), ("u2", root), ("a2", "u2")]
    messages = [
        {"uuid": id, "parent_message_uuid": parent, "text": text, "created_at": MARCH_4 + n}
        | {"sender": "human" if id[0] == "u" else "assistant"}
        for n, ((id, parent), text) in enumerate(zip(links, WALNUTS + PEANUTS, strict=True))
    ]
    record = {"uuid": "k", "chat_messages": messages[::-1], "current_leaf_message_uuid": leaf}
    assert load(memory, document([record])).skipped == {"on an abandoned branch": 2}
    assert listed(memory) == shown


def test_chatgpts_markers_become_plain_words(memory):
    reply = (
        'Try \ue200entity\ue202["city","Oslo","in Norway"]\ue201.'
        " \ue200cite\ue202turn0search1\ue201"
        " \ue203It is cold.\ue204\ue200image_group\ue202{}\ue201【3†source】 See "
        "\ue200url\ue202the guide\ue202https://a.example\ue201. \ue200filecite\ue202turn0"
    )
    load(memory, chat(branch(1, ["Where?", reply], MARCH_4), "a1"))
    assert listed(memory)[1] == "Try Oslo. It is cold. See the guide (https://a.example)."


def test_a_reply_that_was_forgotten_with_its_markers_stays_forgotten(memory):
    reply = 'Try \ue200entity\ue202["city","Oslo"]\ue201.'
    as_stored = Message(text=reply, id="a1", role="assistant", conversation="chatgpt:c1")
    memory.forget(*memory.remember([as_stored]))
    load(memory, chat(branch(1, ["Where?", reply], MARCH_4), "a1"))
    assert listed(memory) == ["Where?"]


def test_titles_are_listed_exported_and_erased_with_their_conversation(memory, other, tmp_path):
    load(memory, OLD)
    load(memory, document([claude()]))
    memory.remember([Message(text="Hello")])
    load(other, exported(memory))
    assert titles(memory) == titles(other) == [None, "Bread", "Walnut allergy"]
    assert exported(other) == exported(memory)
    memory.forget_conversation("chatgpt:c1")
    load(memory, OLD)
    assert titles(memory) == [None, "Bread"]
    memory.close()
    assert b"Walnut" not in (tmp_path / "ana" / "m.db").read_bytes()


@pytest.mark.parametrize("how", ["forget", "edit"])
def test_a_title_goes_with_the_opening_that_it_was_made_from(memory, how):
    load(memory, file := document([claude()]))
    backup = exported(memory)
    ids = {trace.text: trace.id for trace in memory.memories().memories}
    memory.forget(ids["Thanks!"])
    assert titles(memory) == ["Bread"]
    memory.remember([Message(text="More.", conversation="claude:k1")])
    opening = ids["Which flour for crème?"]
    memory.forget(opening) if how == "forget" else memory.edit(opening, "Which tea?")
    for old in (file, backup):
        load(memory, old)
        assert titles(memory) == [None]
