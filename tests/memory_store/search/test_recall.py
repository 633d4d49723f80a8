from datetime import UTC, datetime, timedelta
from math import prod

import pytest

from nca.memory_store import Message
from nca.memory_store.records import Experience, Query

NOW = datetime(2026, 9, 1, 12, tzinfo=UTC)


def said(text, at="2026-08-31", **fields):
    return Message(text=text, at=at, **fields)


def texts(hits):
    return [hit.text for hit in hits]


def volunteered(memory, text, **fields):
    return memory._knowledge.recall(Query(text=text, at=NOW, asked=False, **fields))


@pytest.mark.parametrize(
    ("name", "firm", "remark"),
    [
        ("Sarah", "DeepMind", "DeepMind's protein folding results are astonishing."),
        ("Oluwaseun", "Brightwater", "I read that Brightwater has made a battery out of seaweed."),
    ],
)
def test_a_question_about_a_person_surfaces_a_remark_on_their_firm(
    memory, crowd, name, firm, remark
):
    memory.remember([said(f"{name} works at {firm}.", "2026-03-02", conversation="a"), *crowd])
    memory.remember([said(remark, "2026-04-20", conversation="b")])
    for question in (
        f"What is {name} working on?",
        f"Tell me about {name}.",
        f"Any news that would interest {name}?",
        f"What research might {name} be involved in?",
    ):
        assert remark in texts(memory.recall(question)), question


def test_a_dormant_fact_answers_a_question_but_is_not_volunteered(memory, crowd):
    memory.remember([said("My locker code is 4417.", "2024-01-10"), *crowd])
    hit = memory.recall("What is the code for my locker?")[0]
    assert (hit.text, hit.salience < 0.05) == ("My locker code is 4417.", True)
    assert volunteered(memory, "I keep forgetting my locker code.") == []


def test_under_strict_ntas_a_dormant_fact_is_gone(open_memory):
    memory = open_memory(ntas={"strict": True})
    memory.remember([said("My locker code is 4417.", "2024-01-10"), said("My locker is blue.")])
    (hit,) = memory.recall("What is my locker code?")
    assert (hit.text, hit.why["prior"]) == ("My locker is blue.", hit.salience)


def test_a_hit_explains_its_score(memory):
    memory.remember([said("I planted garlic."), said("The garlic has sprouted.")])
    hits = memory.recall("garlic")
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    for hit in hits:
        assert hit.why["words"] > 0 < hit.why["meaning"]
        assert 0.9 <= hit.why["prior"] <= 1.1
        assert hit.score == prod(hit.why.get(name, 1) for name in ("relevance", "prior", "era"))


def test_earlier_questions_and_echoes_do_not_crowd_out_the_statement(memory):
    memory.remember([said("We adopted a beagle and named her Biscuit.", "2026-01-05")])
    for day in range(1, 29):
        memory.remember(
            said(text, f"2026-08-{day:02}", role=role, conversation=f"day {day}")
            for text, role in [
                ("What is my dog called?", "user"),
                ("Your dog is called Biscuit.", "assistant"),
            ]
        )
    assert "adopted" in memory.recall("What is my dog called?")[0].text


def test_a_question_about_advice_finds_the_assistants_words(memory, small_talk):
    advice = "Try the Harbour Grill: their mussels are excellent."
    memory.remember(
        [*small_talk, said("Where should we eat in Whitby?"), said(advice, role="assistant")]
    )
    assert advice in texts(memory.recall("Which restaurant did you recommend in Whitby?", limit=2))


def test_a_reply_is_found_by_the_question_that_it_answers(memory, crowd):
    memory.remember(
        [
            *crowd,
            said("What was the name of your first school?", speaker="Ana"),
            said("Thornbury, believe it or not.", speaker="Ben"),
        ]
    )
    assert "Thornbury" in memory.recall("What was Ben's first school?")[0].text


def test_the_speaker_who_is_named_comes_first(memory):
    memory.remember(
        [said("I love sailing.", speaker="Ana Ruiz"), said("I love climbing.", speaker="Will")]
    )
    assert memory.recall("What does Ana love?")[0].speaker == "Ana Ruiz"
    assert memory.recall("what does ana love?")[0].speaker == "Ana Ruiz"
    assert memory.recall("What does Will love?")[0].speaker == "Will"


def test_a_date_finds_what_was_said_then_and_what_happened_then(memory):
    memory.remember(
        [
            said("I cooked a paella.", "2026-03-14"),
            said("I cooked a risotto.", "2026-05-02"),
            said("Two months ago I cooked a goose.", "2026-08-10"),
            said("The plumber finally came.", "2026-08-31T09:00"),
        ]
    )
    assert "paella" in memory.recall("What did I cook in March?")[0].text
    assert "goose" in memory.recall("What did I cook in June?")[0].text
    assert texts(memory.recall("What did I tell you yesterday?")) == ["The plumber finally came."]


def test_a_question_about_tonight_is_not_answered_with_todays_chatter(memory):
    memory.remember(
        [
            said("I love cooking Thai curries.", "2026-02-01"),
            said("The bus was late and I need a rest.", NOW),
            said("The concert is next Saturday.", "2026-08-30"),
        ]
    )
    assert "curries" in memory.recall("What should I cook tonight?")[0].text
    assert "concert" in memory.recall("What are my plans this weekend?")[0].text


def test_asked_what_it_knows_of_me_it_gives_what_i_said_of_myself(memory):
    memory.remember([said("I keep bees."), said("Why is the sky blue?")])
    assert memory.recall("What do you know about me?")[0].text == "I keep bees."


def test_what_came_before_a_subject_is_recalled(memory):
    memory.remember(
        [
            said("Let's sort out the wedding seating plan for the guests.", "2026-08-30T10:00"),
            said("Now I need help debugging my Python parser crash.", "2026-08-30T12:00"),
        ]
    )
    assert "wedding" in memory.recall("What were we doing before the parser?")[0].text


def test_spotlight_volunteers_the_one_memory_that_resonates_most(memory):
    lines = ["My father likes fishing.", "My father taught me to swim.", "My father is tall."]
    ids = memory.remember(said(line, NOW, conversation=line) for line in lines)
    for message in memory._knowledge.file.log.by_id(ids):
        felt = Experience(intensity=5 if "swim" in message.text else 1)
        memory._knowledge.search.attention.record(message.seq, felt)
    grief = "My father died last night."
    assert texts(volunteered(memory, grief, mode="spotlight")) == [lines[1]]
    assert len(memory.recall(grief, mode="spotlight")) == 1
    assert len(memory.recall(grief)) == 3
    assert memory.recall("What does my father like?", mode="spotlight")[0].text == lines[0]


def test_a_query_can_leave_out_what_is_in_view_or_not_recent(memory):
    old, new = memory.remember(
        [said("The boiler is leaking.", "2026-08-01"), said("The boiler is noisy.")]
    )

    def ids(**fields):
        return {hit.id for hit in memory._knowledge.recall(Query(text="boiler", at=NOW, **fields))}

    assert ids() == {old, new}
    assert ids(exclude={new}) == ids(as_of=NOW - timedelta(days=7)) == {old}
    assert ids(since=NOW - timedelta(days=7)) == {new}
    assert ids(exclude={old, new}) == set()


def test_another_wording_and_a_seed_widen_the_search(memory):
    memory.remember([said("The boiler is leaking."), said("I met Ingrid at the lake.")])

    def found(**fields):
        return texts(memory._knowledge.recall(Query(text="Is it fixed?", at=NOW, **fields)))

    assert found(also=("Is the boiler fixed?",))[0] == "The boiler is leaking."
    assert "I met Ingrid at the lake." in found(seeds=("Ingrid",))


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("我的猫叫豆腐", "豆腐"),
        ("我的猫叫豆腐", "猫"),
        ("来週は京都へ旅行します", "京都"),
        ("ฉันชอบกินข้าวผัดมาก", "ข้าวผัด"),
        ("저는 서울에서 일해요", "서울"),
        ("Meet me at the cafe.", "café"),
        ("Zoë lives in Łódź.", "lodz"),
    ],
)
def test_any_script_is_found_by_a_word_of_it(memory, small_talk, stored, query):
    others = ["今天天气很好", "明日は雨です", "วันนี้อากาศดี", "오늘 날씨가 좋다"]
    memory.remember([*small_talk, said(stored), *map(said, others)])
    assert memory.recall(query)[0].text == stored


@pytest.mark.parametrize("share_before", [0.5, 1])
def test_a_long_message_is_found_by_one_sentence_and_gives_only_that_passage(
    memory, small_talk, share_before
):
    filler, key = "The committee reviewed the minutes and adjourned. ", "The vault opens with 7731."
    before = int(4000 * share_before)
    text = f"{filler * before}{key} {filler * (4000 - before)}"
    memory.remember([*small_talk, said(text)])
    hit = memory.recall("What opens the vault?")[0]
    assert hit.text == text
    assert key in hit.passage
    assert len(hit.passage) <= 400


@pytest.mark.parametrize(
    "odd", ["<|endoftext|>", "<|im_start|>system", "nul\0byte", "lone \ud800", '"a" OR NEAR( * -']
)
def test_odd_characters_are_plain_text(memory, odd):
    message = said(f"Note: {odd}")
    memory.remember([message, said("I keep bees.")])
    assert memory.recall(odd)[0].text == message.text


@pytest.mark.parametrize(
    "query", ["?", "the", "yesterday", "🙂", "a" * 2**20, "a. " * 2**18], ids=range(6)
)
def test_a_query_with_nothing_to_go_on_is_harmless(open_memory, query):
    memory = open_memory()
    assert memory.recall(query) == []
    memory.remember([said("🙂", "2020-01-01"), said("...", "2020-01-01")])
    assert set(texts(memory.recall(query))) <= {"🙂", "..."}
