"""The care that the embedded model gets, since it believes all it is shown and invents the rest."""

import asyncio

import pytest

from nca.memory_store import MemoryStore, Message
from nca.memory_store.clock import system_clock
from nca.memory_store.knowledge.context.records import (
    PLAIN_STYLE,
    ContextRequest,
    Conversation,
    Inquiry,
)
from nca.memory_store.records import Query
from nca.runtime.loop.small_model.grounding import Grounding, without_unanswered
from nca.runtime.models.chat import ChatMessage, Delta

UNKNOWN = "You never told me."


def evidence(memory, question):
    inquiry = Inquiry(query=Query(text=question, at=system_clock()))
    request = ContextRequest(at=inquiry.query.at, tokens=400, inquiry=inquiry, style=PLAIN_STYLE)
    block, _ = memory.turns.context(request, drop_near_misses=True)
    return [hit.text for hit in block.hits]


def spoken(question, evidence, answer):
    async def model():
        for start in range(0, len(answer), 3):
            yield Delta(text=answer[start : start + 3])

    async def listen():
        guarded = Grounding(question, evidence).guard(model(), UNKNOWN)
        return "".join([delta.text async for delta in guarded])

    return asyncio.run(listen())


@pytest.mark.parametrize(
    ("question", "evidence", "answer"),
    [
        ("What do I drive?", ["I own a Subaru."], "You drive a Subaru. Enjoy it!"),
        ("What do I drive?", ["I own a Subaru."], "Sure. A Subaru"),
        ("What is my favourite movie?", ["My favourite film is Heat."], "It is Heat."),
        ("Do I smoke?", ["I smoke after dinner."], "Yes, you do."),
        ("What do I drive?", [], "I don't know, sorry."),
        ("What do I drive?", [], ""),
    ],
)
def test_an_answer_with_grounds_passes_unchanged(question, evidence, answer):
    assert spoken(question, evidence, answer) == answer


@pytest.mark.parametrize(
    ("question", "evidence", "answer"),
    [
        ("What do I drive?", [], "You drive a red Tesla. It is fast."),
        ("Do I smoke?", [], "Yes."),
        ("What is my favourite fruit?", ["I bought some plums."], "It is plums."),
        ("Which road do I live on?", ["I live in Ely."], "You live on Ely Road."),
        ("What is my favourite song?", ["My favourite film is Heat."], "It is Heat."),
        ("Where did I study?", ["I am a nurse."], "You studied at Oxford. Then you were a nurse."),
        ("Where does my aunt live?", ["My uncle lives in Cork."], "Your aunt lives in Cork."),
    ],
)
def test_an_invented_answer_is_never_spoken(question, evidence, answer):
    assert spoken(question, evidence, answer) == UNKNOWN


@pytest.mark.parametrize(
    ("answer", "heard"),
    [
        ("My aunt lives in Cork. I visit her often.", "Your aunt lives in Cork."),
        ("I'm fond of Cork, where my aunt is.", "You're fond of Cork, where your aunt is."),
        ("My aunt lives in St. Helens, Cork.", "Your aunt lives in St. Helens, Cork."),
        ("I remember that your aunt lives in Cork.", None),
        ('The words were "my aunt lives in Cork".', None),
    ],
)
def test_an_answer_in_the_users_voice_is_turned_to_them(answer, heard):
    assert spoken("Where is my aunt?", ["My aunt lives in St. Helens, Cork."], answer) == (
        heard or answer
    )


def test_old_unanswered_questions_leave_the_history_but_the_latest_stays():
    lines = ["Am I tall?", "I don't know.", "I like figs.", "Nice.", "Who am I?", "I don't know."]
    roles = ["user", "assistant"] * 3
    history = [ChatMessage(role=r, content=text) for r, text in zip(roles, lines, strict=True)]
    assert without_unanswered(history) == tuple(history[2:])


@pytest.mark.parametrize(
    ("question", "shown"),
    [
        ("What is my pet called?", ["I adopted a kitten called Miso."]),
        ("What is my dog called?", []),
        ("Where does my sibling live?", ["My brother lives in Ghent."]),
        ("Where does my sister live?", []),
    ],
)
def test_a_near_miss_is_not_shown_as_evidence(tmp_path, question, shown):
    told = ["I adopted a kitten called Miso.", "My brother lives in Ghent.", "Name a dog breed."]
    with MemoryStore.open(tmp_path / "m.db") as memory:
        memory.remember([Message(text=text) for text in told])
        assert evidence(memory, question) == shown


def test_an_answer_that_shares_its_message_with_other_news_is_shown(tmp_path):
    told = [
        "My girlfriend is Priya and I live in Leeds.",
        "Priya and I broke up, and I moved to York.",
    ]
    with MemoryStore.open(tmp_path / "m.db") as memory:
        memory.remember([Message(text=text) for text in told])
        assert evidence(memory, "Where do I live?")[0] == told[1]
        assert evidence(memory, "Where do I work?") == evidence(memory, "Where was I born?") == []


def found(memory, message, conversation):
    """The lines that stand just before the message."""
    request = ContextRequest(
        at=(now := system_clock()),
        tokens=400,
        inquiry=Inquiry(query=Query(text=message, at=now)),
        conversation=Conversation(name=conversation),
        style=PLAIN_STYLE,
    )
    return [line.text for line in memory.turns.context(request, drop_near_misses=True).block.found]


@pytest.mark.parametrize("asked_in", ["the same chat", "another"])
@pytest.mark.parametrize(
    ("versions", "question", "fact"),
    [
        (["I live in Cork.", "I moved to Derry."], "Where do I live?", "lives in Derry"),
        (["I am 29.", "I am 30.", "I just turned 31."], "How old am I?", "is aged 31"),
    ],
)
def test_of_a_fact_that_changed_the_last_word_is_what_holds_now(
    tmp_path, asked_in, versions, question, fact
):
    with MemoryStore.open(tmp_path / "memory.db") as memory:
        for text in versions:
            memory.remember([Message(text=text, conversation="the same chat")])
            found(memory, text, "the same chat")
        *quotes, last = found(memory, question, asked_in)
    assert last == f"Now: The user {fact}."
    assert all("told you" in line for line in quotes)


def test_what_holds_now_is_not_offered_for_another_subject_for_the_past_or_once_it_ends(tmp_path):
    with MemoryStore.open(tmp_path / "memory.db") as memory:
        for text in ("I live in Cork and I am allergic to figs.", "I moved to Derry."):
            memory.remember([Message(text=text)])
        shown = [
            found(memory, "What am I allergic to?", "one"),
            found(memory, "Where did I live before?", "two"),
        ]
        memory.remember([Message(text="I no longer live in Derry.")])
        shown.append(found(memory, "Where do I live?", "three"))
    assert all(lines and not any(line.startswith("Now") for line in lines) for lines in shown)


@pytest.mark.parametrize(
    ("told", "question", "is_shown"),
    [
        ("I live in Lyon with my dog.", "Where do I live?", True),
        ("I work at Siemens.", "Can you remind me where I work?", True),
        ("I work out every morning.", "Where do I work?", False),
        ("I have a dog.", "What car do I have?", False),
    ],
)
def test_an_answer_in_the_questions_own_words_is_no_near_miss(tmp_path, told, question, is_shown):
    with MemoryStore.open(tmp_path / "memory.db") as memory:
        memory.remember([Message(text=told)])
        assert evidence(memory, question) == [told] * is_shown
