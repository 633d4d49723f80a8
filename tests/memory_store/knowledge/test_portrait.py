from nca.memory_store import Message
from nca.memory_store.text.sizes import tokens
from support.lives import RUNNING, Life


def colleagues(life, count, at):
    names = [f"Za{a}{b}o" for a in "bcdfgklmnprst" for b in "bcdfgklmnprst"][:count]
    life.remember(Message(text=f"{name} lives in Oslo.", at=at) for name in names)


def test_unused_lines_are_pruned_and_the_log_keeps_them(life):
    jazz, _, _, chess = (
        life.say(text)
        for text in ("I like jazz.", "I live in Porto.", "I drink tea.", "I play chess.")
    )
    life.knowledge.search.attention.reinforce([jazz], life.now)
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
