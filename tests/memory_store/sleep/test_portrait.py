from nca.memory_store import Message
from nca.memory_store.neocortex.sizes import tokens
from nca.memory_store.sleep.portrait import portrait_for
from nca.memory_store.sleep.sketch import NEWEST_CLAIMS
from support.lives import RUNNING, Life


def opening(life, conversation):
    return [line.text for line in portrait_for(life.parts, conversation)]


def colleagues(life, count, at):
    names = [f"Za{a}{b}o" for a in "bcdfgklmnprst" for b in "bcdfgklmnprst"][:count]
    life.remember(Message(text=f"{name} lives in Oslo.", at=at) for name in names)


def test_it_opens_with_who_the_user_is_before_any_sleep(life):
    life.say("I like jazz. My locker code is 4417.")
    named = life.say("My name is Ana and I live in Porto.")
    first, second, *rest = portrait_for(life.parts, "chat")
    assert (first.text, first.sources) == ("The user is named Ana.", (named,))
    assert second.text == "The user lives in Porto."
    assert len(rest) == 2


def test_a_conversation_keeps_its_portrait_until_a_long_silence(life):
    life.say("I live in Porto.", conversation="chat")
    before = opening(life, "chat")
    life.say("I moved to Lyon.", conversation="chat")
    life.sleep()
    assert opening(life, "chat") == before == ["The user lives in Porto."]
    assert opening(life, "another")[0] == "The user lives in Lyon."
    life.wait(days=2)
    life.say("Hello again", conversation="chat")
    assert opening(life, "chat")[0] == "The user lives in Lyon."


def test_what_is_forgotten_leaves_an_open_conversation(life):
    code = life.say("My locker code is 4417.")
    life.say("I like jazz.")
    assert len(opening(life, "chat")) == 2
    life.forget(code)
    assert b"4417" not in life.on_disk()
    assert opening(life, "chat") == ["The user likes jazz."]


def test_old_facts_outlast_many_newer_ones_unless_they_have_ended(life):
    life.say(
        "I live in Porto. I work at Acme. My sister is called Bea. I play chess.", "2026-01-01"
    )
    life.say("I quit Acme.", "2026-01-02")
    colleagues(life, NEWEST_CLAIMS + 20, "2026-02-01")
    assert opening(life, "before sleep")[0] == "The user lives in Porto."
    life.sleep()
    life.say("I gave up chess.", "2026-01-03")
    lines = opening(life, "after sleep")
    assert "The user's sister is named Bea." in lines
    assert not [line for line in lines + opening(life, "before sleep") if "Acme" in line]
    assert "The user plays chess." not in lines


def test_unused_lines_are_pruned_and_the_log_keeps_them(life):
    jazz, _, _, chess = (
        life.say(text)
        for text in ("I like jazz.", "I live in Porto.", "I drink tea.", "I play chess.")
    )
    life.parts.attention.reinforce([jazz], life.now)
    life.pin(chess)
    life.wait(days=89)
    assert "tea" in life.portrait()
    life.wait(days=2)
    assert [word in life.portrait() for word in ("jazz", "Porto", "chess", "tea")] == [1, 1, 1, 0]
    assert life.recall("Do I drink tea?")[0].text == "I drink tea."


def test_a_seldom_used_line_is_compressed_after_a_month(life):
    detail = "It was chosen after a long comparison of five others, none of which could be hosted."
    life.load(f"## Projects\n- Billing runs on Postgres. {detail}\n")
    assert detail in life.portrait()
    life.wait(days=31)
    assert life.portrait() == "## Projects\n- Billing runs on Postgres.\n"
    assert life.load(life.exported()).stored == 0


def test_a_crowded_section_leaves_room_for_the_others(tmp_path):
    with Life(tmp_path, portrait={"target_tokens": 2000}) as life:
        life.remember(RUNNING)
        colleagues(life, 100, "2026-05-01")
        life.sleep()
        assert 1500 < tokens(life.exported()) <= 2000
        assert "five-mile" in life.portrait()
