"""A turn's prompt: what stays the same, what is kept of it, and what the inspector shows."""

import io
from datetime import UTC, datetime

import pytest

from nca.memory_store import Message
from nca.memory_store.errors import ConflictError
from nca.runtime.loop.records import ClientPrompt
from nca.runtime.models.chat import ChatMessage
from support.lives import fill_with_chatter


@pytest.fixture
def rig(rigs):
    rig = rigs(window=128_000)
    rig.now = datetime(2026, 6, 1, 9, tzinfo=UTC)
    return rig


@pytest.fixture
def busy(rigs):
    fill_with_chatter(rigs.file)


def tell(rig, text, **fields):
    return rig.store.remember([Message(text=text, conversation="earlier", **fields)])[0]


def sent(model, turn=-1):
    return [(m["role"], m["content"]) for m in model.turns[turn]["messages"]]


def shown(rig, turn):
    return [(message.role, message.text) for message in rig.inspect(turn).prompt]


def test_the_inspector_has_the_exact_prompt_and_why_each_part_is_there(rig, model):
    rule = tell(rig, "Always answer in bullet points.")
    sister = tell(rig, "My sister lives in Porto.")
    texts = [
        "Hello.",
        "  Where does my sister live?\n",
        "Why is it so hilly there? I wonder.",
        "Hello.",
    ]
    turns = [rig.say(text) for text in texts]
    assert [shown(rig, turn) for turn in turns] == [sent(model, n) for n in range(4)]
    parts = {(p.why, *p.sources) for sent in rig.inspect(turns[1]).prompt for p in sent.parts}
    assert {("instruction", rule), ("everything", sister), ("match", sister)} < parts


def test_a_clients_own_text_is_shown_by_its_length_and_never_stored(rig):
    history = (
        ChatMessage(role="user", content="Zugzwang"),
        ChatMessage(role="assistant", content="?"),
    )
    client = ClientPrompt(system="The user is a pilot.", preface="Quokka facts. ", history=history)
    prompt = str(shown(rig, rig.say("Hello.", client=client)))
    assert "[20 characters from the client" in prompt and "Hello." in prompt
    stored = str(
        [tuple(row) for row in rig.store._knowledge.file.db.read("SELECT * FROM prompt_lines")]
    )
    assert not [word for word in ("pilot", "Quokka", "Zugzwang") if word in prompt + stored]


def test_forgetting_takes_a_memory_out_of_kept_prompts_and_of_replies_that_saw_it(rig, model):
    code, _ = tell(rig, "My locker code is 4417."), tell(rig, "I like jazz.")
    model.reply = "Try 4417 as the title."
    turn = rig.say("Name my poem.")
    assert code not in turn.memories
    later = rig.say("Thanks.")
    assert rig.store.forget(code).redacted_replies == 2
    prompts = str([shown(rig, turn), shown(rig, later)])
    assert "4417" not in prompts and "jazz" in prompts and "[removed" in prompts


def test_prompts_survive_export_and_an_import_revives_nothing_of_them(rig, other_life):
    code = tell(rig, "My locker code is 4417.")
    turn = rig.say("Name my poem.", client=ClientPrompt(system="Be nice."))
    rig.store.export(exported := io.BytesIO())
    other_life.load(exported.getvalue().decode())
    assert other_life.turns.get(turn.id).prompt == rig.inspect(turn).prompt
    other_life.forget(code)
    other_life.load(exported.getvalue().decode())
    assert b"4417" not in other_life.on_disk()


def test_a_reply_is_dropped_if_its_background_was_edited_meanwhile(rig, model, rigs):
    code, other = tell(rig, "My locker code is 4417."), rigs()
    model.reply = lambda body: other.store.edit(code, "I have a locker.") and "4417"
    with pytest.raises(ConflictError):
        rig.say("Name my poem.")


def test_the_prefix_holds_and_a_turn_does_not_store_it_again(busy, rig, model):
    size = "SELECT sum(length(text)) + (SELECT sum(length(layout)) FROM prompts) FROM prompt_lines"
    rig.say("Hello.")
    before = rig.store._knowledge.file.db.value(size)
    for text in ("What did I ask about leeks?", "Thanks.", "I have a new kettle."):
        rig.say(text)
    assert len({sent(model, turn)[0] for turn in range(4)}) == 1
    system, *_, newest = (content for _, content in sent(model, 1))
    assert len(system) > 4 * len(newest)
    assert (rig.store._knowledge.file.db.value(size) - before) / 3 < len(system) / 5


def test_news_from_another_conversation_is_appended(rig, model):
    tell(rig, "I like jazz.")
    rig.say("Hello.")
    tell(rig, "I have broken my ankle.")
    rig.say("Thanks.")
    assert sent(model, 0)[0] == sent(model, 1)[0]
    assert "ankle" in model.last_prompt


def test_a_pin_counts_at_once(busy, rig, model):
    stopcock = tell(rig, "The stopcock is behind the dryer.", at="2019-01-01")
    rig.say("Hello.")
    rig.store.pin(stopcock)
    rig.say("Thanks.")
    assert "stopcock" in model.last_prompt


def test_a_heavy_moment_still_knows_the_users_limits(rig, model):
    tell(rig, "I'm a recovering alcoholic.")
    assert rig.say("My father died last night.").mode == "spotlight"
    assert "alcoholic" in sent(model)[0][1] and "Be present, and stay" in model.last_prompt


@pytest.mark.parametrize(
    "asked", ["Walk me through it", "Walk me through it.", "Talk me through this"]
)
def test_walk_me_through_it_is_no_heavy_moment_and_is_not_told_to_be_brief(rig, model, asked):
    for text in ("git rebase broke", "ok", "still stuck"):
        rig.say(text)
    assert rig.say(asked).mode == "floodlight"
    assert not [word for word in ("and brief", "or two", "heavy") if word in model.last_prompt]


def test_memory_gives_way_to_a_clients_large_prompt(busy, rigs, model):
    rig = rigs(window=4096)
    rig.say("Hello.", client=ClientPrompt(system="Be nice. " * 750))
    assert sum(len(content) for _, content in sent(model)) < 3 * 3072
