import re

import pytest

from nca.memory_store import NcaError
from support.reading import note, reader

SAID = "our place in Porto is tiny, and I keep bees"
PORTO = note("place in Porto", "The user has a place in Porto.")
REWORDED = note("our place in Porto is tiny", "The user's tiny place is in Porto.")
BEES = note("I keep bees", "The user keeps bees.")


@pytest.fixture
def read(life):
    """The first message is there to be forgotten, so that the second is read again."""
    life.other = life.say("The user manual is lost.", "2026-01-01")
    life.say(SAID, "2026-01-02")
    life.sleep(reader(PORTO, BEES))
    return life


def read_again(life):
    life.forget(life.other)
    life.sleep(ask := reader(REWORDED, BEES))
    assert SAID in ask.readings()[0]


def test_an_edit_keeps_the_id_and_outlasts_a_new_reading_and_an_export(read, other_life):
    porto = read.facts()[0]
    edited = read.edit_fact(porto.id, "The user has a place in Braga.")
    assert (edited.id, edited.kind, edited.producer) == (porto.id, porto.kind, "user")
    read_again(read)
    other_life.load(read.exported("jsonl"))
    for memory in (read, other_life):
        assert memory.held() == [BEES["text"], edited.text]
    assert "Braga" in read.recall("Where is the user's place?")[0].text
    assert read.edit_fact(porto.id, "The user has a place in Faro.").id == porto.id
    assert "Braga" not in str([read.held(), read.recall("Braga")])


def test_a_removal_outlasts_a_new_reading_and_leaves_no_history(read, other_life):
    read.remove_fact(read.facts()[0].id)
    read_again(read)
    other_life.load(read.exported("jsonl"))
    for memory in (read, other_life):
        assert [fact.text for fact in memory.fact_history()] == [BEES["text"]]
        assert "Porto" not in memory.portrait()


def test_a_rules_fact_that_was_removed_is_not_brought_back_by_a_model(life):
    life.say("I live in Porto.", "2026-01-01")
    life.remove_fact(life.facts()[0].id)
    life.sleep(reader(note("I live in Porto", "The user lives in the city of Porto.")))
    assert life.held() == []
    life.wait(days=1)
    life.say("I live in Porto.")
    assert life.held() == ["The user lives in Porto."]


def test_removing_a_fact_does_not_revive_the_one_before_it(life):
    life.say("I live in Leeds.", "2026-01-01"), life.say("I moved to Bristol.", "2026-02-01")
    life.remove_fact(life.facts()[0].id)
    assert life.held() == []


def test_editing_a_past_fact_leaves_the_present_alone(life):
    life.say("I live in Leeds.", "2026-01-01"), life.say("I moved to Bristol.", "2026-02-01")
    life.edit_fact(life.fact_history()[0].id, "The user lives in York.")
    assert life.held() == ["The user lives in Bristol."]
    assert [fact.text for fact in life.facts(valid_at="2026-01-15")] == ["The user lives in York."]


def test_a_wrong_id_text_or_kind_is_refused(read):
    id = read.facts()[0].id
    for mistake, reason in [
        (lambda: read.remove_fact("nope"), "No fact has the id"),
        (lambda: read.edit_fact(id, " "), "is empty"),
        (lambda: read.edit_fact(id, "x" * 3000), "2,000 characters"),
        (lambda: read.facts(kind="hobby"), "must be one of"),
    ]:
        with pytest.raises(NcaError, match=reason):
            mistake()
    assert len(read.held()) == 2


def without(text, words):
    return re.sub(f"(?m)^- [^\n]*{words}.*\n", "", text)


def test_one_file_can_be_edited_again_and_again_and_then_lose_the_line(life):
    life.say("I live in Porto. I play chess.")
    file = life.exported()
    for city in ("Madrid", "Braga", "Porto", "Madrid"):
        life.load(file.replace("Porto", city))
        assert set(life.held()) == {"The user plays chess.", f"The user lives in {city}."}
    assert life.load(without(file, "Porto")).removed == 1
    assert life.held() == ["The user plays chess."]
    life.load(without(without(file, "Porto"), "chess"))
    assert life.held() == []


def test_an_old_file_removes_and_undoes_nothing_that_came_after_it(life):
    life.say("I live in Porto.", "2026-01-01")
    file = life.exported()
    life.say("I play chess.")
    life.edit_fact(life.facts()[0].id, "The user lives in Braga.")
    life.load(file)
    assert set(life.held()) == {"The user plays chess.", "The user lives in Braga."}


def test_a_file_that_was_cut_short_removes_nothing(life):
    life.say("I live in Porto. I play chess.")
    life.load(life.exported().partition("## Patterns")[0])
    assert len(life.held()) == 2


def test_a_line_still_finds_its_fact_after_a_model_has_reworded_it(life):
    life.say("I live in Porto. I play chess.")
    file = life.exported()
    life.sleep(
        reader(
            note("live in Porto", "The user lives in Porto, happily."),
            note("chess", "The user plays at chess."),
        )
    )
    life.load(without(file, "chess").replace("Porto", "Braga"))
    assert life.held() == ["The user lives in Braga."]


def test_somebody_elses_file_can_be_edited_too(life):
    file = "# Memory\n- Staging sleeps at night\n- Deploys are on Monday\n- Tom owns billing\n"
    life.load(file)
    life.load(file.replace("Monday", "Friday"))
    life.load(without(file.replace("Monday", "Friday"), "Tom"))
    assert life.held() == ["Staging sleeps at night", "Deploys are on Friday"]
    life.load("# Memory\n- The office is in Leeds\n")
    life.load(file.replace("Monday", "Friday"))
    assert len(life.held()) == 4
