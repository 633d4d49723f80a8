import io
import re
from unicodedata import normalize

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nca.memory_store.errors import TooLargeError
from nca.memory_store.knowledge.portrait.sections import SECTIONS
from nca.memory_store.text.markdown import escaped
from nca.memory_store.text.sizes import tokens
from nca.memory_store.transfer.file_reader import FileReader
from nca.memory_store.transfer.formats import memory_md
from support.lives import RUNNING

STANDARD = """<!-- neocortex.md v1.0 --> <!-- agent: heron -->
<!-- owner: Mira Okafor -->
<!-- consolidated: 2025-01-31 -->
<!-- entries: 4 | tokens: ~90 -->
# Memory
## Identity
- Name: Heron | Role: Lab assistant
## People
- Tomas: Postdoc. Prefers calls to email. <!-- confidence: 0.6, accessed: 4, source: standup -->
## Lessons
- Freezer: left ajar overnight → check the alarm before leaving
## Context
- ~~Current focus: the grant~~ → Current focus: the thesis
---
<!-- Consolidation rules:
- Max entries: 300
-->
"""
FREE_FORM = """---
title: notes
---
# Project memory

A paragraph that runs
over two lines.

## Deploys
* 2025-03-04: staging sleeps at night
* Before a release:
    1. tag the commit
    2. **warn** the `<!--ops-->` channel

```sh
# not a heading
make ship
```

## Team
| Who | Role | Desk |
|---|---|---|
| **Inès** | designer | 4B |
"""


@pytest.fixture
def lived(life):
    life.say("My name is Ana. I live in Porto. My sister is called Bea.", "2026-01-05")
    life.say("My van is white. I play chess.", "2026-01-10")
    life.say("I had the van painted teal.", "2026-05-02")
    life.say("I gave up chess.", "2026-05-03")
    life.remember(RUNNING)
    life.sleep()
    return life


def bare(text):
    return re.sub(r" <!-- id: .*", "", text)


def test_the_file_has_true_counts_seven_sections_and_struck_history(lived):
    text = lived.exported()
    entries = len(re.findall(r"^- .*<!-- id: ", text, re.MULTILINE))
    assert text.startswith(
        "<!-- neocortex.md v1.0 -->\n<!-- agent: nca -->\n<!-- owner: Ana -->\n"
        f"<!-- consolidated: 2026-06-01 -->\n"
        f"<!-- entries: {entries} | tokens: ~{tokens(text):,} -->"
    )
    assert re.findall("^## (.*)", text, re.MULTILINE) == list(SECTIONS)
    assert "## People\n- The user's sister is named Bea." in text
    assert "- The user's van is teal.\n  - ~~The user's van is white.~~\n" in bare(text)
    assert "\n- ~~The user plays chess.~~\n" in bare(text)
    assert "updated: 2026-01-10 | until: 2026-05-02 | confidence: 0.8 | accessed: 0" in text


def test_read_write_and_read_again_loses_nothing(lived, other_life):
    text, log = lived.exported(), lived.exported("jsonl")
    assert lived.load(text).stored == 0
    assert lived.exported("jsonl") == log
    assert other_life.load(text).skipped == {}
    assert other_life.exported() == text
    assert other_life.load(text).stored == 0
    assert "The user lives in Porto." in other_life.held()
    assert "teal" in other_life.recall("What colour is the van?")[0].text


def test_an_edited_line_is_a_correction_and_a_missing_line_removes_its_fact(lived, other_life):
    text = lived.exported().replace("lives in Porto", "lives in Braga")
    edited = re.sub("- The user's sister.*\n", "", text)
    lived.opening()
    assert lived.load(edited).stored == 1
    assert "The user lives in Braga." in lived.held()
    assert "Bea" not in str(lived.held())
    assert "The user lives in Porto." not in lived.held()
    assert "- The user lives in Braga.\n  - ~~The user lives in Porto.~~\n" in bare(
        lived.exported()
    )
    assert "Braga" in lived.recall("Where does the user live?")[0].text
    assert "The user lives in Braga." in lived.opening()
    assert lived.load(edited).stored == 0

    other_life.load(lived.exported("jsonl"))
    assert other_life.exported("jsonl") == lived.exported("jsonl")
    assert other_life.exported() == lived.exported()
    lived.wait(days=1)
    lived.say("I moved to Faro.")
    assert "- The user lives in Faro.\n  - ~~The user lives in Braga.~~\n" in bare(lived.exported())


def test_an_editor_that_curls_quotes_or_splits_accents_corrects_nothing(life):
    life.say("My sister is called Inès. My van is white.")
    held, text = life.held(), life.exported()
    assert "The user's sister is named Inès." in held
    assert life.load(normalize("NFD", text.replace("'", "’"))).stored == 0
    assert life.held() == held


def test_a_line_can_be_rewritten_freely_and_again_or_struck_out(life):
    life.say("I like jazz. I drink tea.")
    life.load(life.exported().replace("The user likes jazz.", "Only bebop, really"))
    assert life.held() == ["The user drinks tea.", "Only bebop, really"]
    text = life.exported().replace("- Only bebop,", "- Only swing,")
    life.load(text.replace("The user drinks tea.", "~~The user drinks tea.~~"))
    assert life.held() == ["Only swing, really"]
    assert (
        "- Only swing, really\n  - ~~Only bebop, really~~\n  - ~~The user likes jazz.~~\n"
        "- ~~The user drinks tea.~~\n"
    ) in bare(life.exported())


def test_a_correction_can_be_taken_back_and_made_again(life):
    life.say("I live in Porto.")
    for old, new in [("Porto", "Braga"), ("Braga", "Porto")] * 2:
        life.load(
            life.exported().replace(f"- The user lives in {old}", f"- The user lives in {new}")
        )
        assert life.held() == [f"The user lives in {new}."]
        assert life.portrait() == f"## Identity\n- The user lives in {new}.\n"


def test_a_corrected_theme_stays_corrected(lived):
    (theme,) = (theme for theme in lived.themes() if "5K" in theme.text)
    lived.load(lived.exported().replace(theme.text, "Training for a race."))
    lived.sleep(depth="full")
    assert "Training for a race." in [theme.text for theme in lived.themes()]
    assert lived.exported().count("Training for a race.") == 1
    assert theme.text not in lived.exported()


@pytest.mark.parametrize("how", ["forget", "edit"])
def test_an_old_file_revives_nothing(life, other_life, how):
    code = life.say("My locker code is 4417.")
    life.sleep()
    text, log = life.exported(), life.exported("jsonl")
    other_life.load(text)
    life.forget(code) if how == "forget" else life.edit(code, "My locker is blue.")
    other_life.forget(*(trace.id for trace in other_life.memories().memories))
    for memory, old in ((life, text), (life, log), (other_life, text)):
        assert memory.load(old).stored == 0
        assert b"4417" not in memory.on_disk()


def test_forgetting_what_was_corrected_leaves_only_the_correction(life):
    code = life.say("My locker code is 4417.")
    life.load(life.exported().replace("is 4417.", "is 9021."))
    life.forget(code)
    assert life.held() == ["The user's locker code is 9021."]
    assert b"4417" not in life.on_disk()


def test_higher_confidence_wins(life):
    life.say("I live in Porto. Sarah works at Acme.", "2026-01-01")
    lines = "- The user lives in Oslo. <!-- {0} -->\n- Sarah works at Initech. <!-- {0} -->\n"
    life.load(lines.format("confidence: 0.3"))
    assert life.held() == ["The user lives in Porto.", "Sarah works at Acme."]
    assert "Oslo" not in life.exported()
    life.load(lines.replace("Oslo", "Bergen").replace("Initech", "Hooli").format("confidence: 0.9"))
    assert life.held() == ["The user lives in Bergen.", "Sarah works at Hooli."]


def test_another_agents_file_keeps_its_header_metadata_and_history(life, other_life):
    assert life.load(STANDARD).stored == 5
    text = life.exported()
    assert "<!-- agent: heron -->\n<!-- owner: Mira Okafor -->" in text
    assert "updated: 2025-01-31 | confidence: 0.6 | accessed: 4 | source: standup -->" in text
    assert "- Current focus: the thesis\n  - ~~Current focus: the grant~~\n" in bare(text)
    assert life.recall("How does Tomas like to be contacted?")[0].text.startswith("Tomas")
    other_life.load(text)
    assert other_life.exported() == text


@pytest.mark.parametrize(
    ("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_free_form_file_becomes_lines_that_stand_alone(life, encoding, ending):
    life.load(FREE_FORM.replace("\n", ending), encoding)
    assert life.portrait() == (
        "## People\n- Team: Inès: Role: designer; Desk: 4B\n\n"
        "## Knowledge\n- A paragraph that runs over two lines.\n"
        "- Deploys: 2025-03-04: staging sleeps at night\n"
        "- Deploys: Before a release: tag the commit\n"
        "- Deploys: Before a release: warn the `<!--ops-->` channel\n"
        "- Deploys: # not a heading make ship\n"
    )
    assert life.recall("When does staging sleep?")[0].at.date().isoformat() == "2025-03-04"
    assert life.load(FREE_FORM).stored == life.load(life.exported()).stored == 0


def test_a_nested_bullet_says_whom_it_is_about(life):
    life.load("## Team\n- **Tom**, manager\n  - prefers email\n  - ~~Tom, intern~~\n")
    assert "- Team: Tom, manager: prefers email\n" in life.portrait()
    assert "manager: Tom, intern" not in life.exported()


def test_front_matter_is_skipped_with_its_lists_and_trailing_spaces():
    file = "--- \ntags: \n- work \n--- \n# Memory \n- Staging sleeps at night \n"
    _, *found = FileReader("f", io.BytesIO(file.encode()))
    assert [entry.fields["text"] for entry in found] == ["Staging sleeps at night"]


@pytest.mark.parametrize(
    ("file", "lines"),
    [
        ("- 1984. A good year\n- [x]: done\n", ["1984. A good year", "[x]: done"]),
        ("• Tea\n• Jazz\n", ["Tea", "Jazz"]),
        ("Buy milk.\n---\nCall Ana.\n=====\nRest.\n", ["Buy milk.", "Call Ana.", "Rest."]),
        ("> - Ana said so\n>   on Monday\n", ["Ana said so on Monday"]),
        ("# Memory\n\n| Who | Role\n|---|---\n| Ana | cook | poet\n", ["Ana: cook; poet"]),
        ("- a <!-- old\n\n## Hidden\n- b\n-->\n- c\n", ["a", "c"]),
        ("- Pets:\n\t- a cat\n\n    - a dog\n", ["Pets: a cat", "Pets: a dog"]),
    ],
)
def test_markdown_as_people_type_it(file, lines):
    _, *found = FileReader("f", io.BytesIO(file.encode()))
    assert [entry.fields["text"] for entry in found] == lines


def test_a_list_nested_too_deep_to_read_is_refused(life):
    with pytest.raises(TooLargeError, match="nest past the limit of 50"):
        life.load("".join(f"{'  ' * depth}- Another line.\n" for depth in range(60)))


def test_a_comment_that_hides_the_rest_of_the_file_is_named(life):
    report = life.load("# Notes\n- fine\n<!-- to do\n- hidden\n")
    assert report.stored == 1
    assert report.problems[0].startswith("the file, line 3: a comment opens here")


def test_a_broken_line_is_named_and_a_huge_file_is_refused(life):
    report = life.load("# Notes\n- fine\n- odd <!-- confidence: 7 -->\n")
    assert report.stored == 1
    assert report.problems[0].startswith("the file, line 3: confidence")
    with pytest.raises(TooLargeError, match="8 MB"):
        life.load("- word\n" + "x" * memory_md.MAX_CHARACTERS)


@settings(derandomize=True, max_examples=300, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.sampled_from([*"`~-<>!&#|:\\[* a\0", "<!--", "-->", "&lt;", "&#1;", "```", "1. "]))
)
def test_text_stays_inside_its_line(pieces):
    text = " ".join("".join(pieces).split()) or "a"
    line = escaped(text)
    assert not re.search("<!--|-->|~~|\0", line)
    file = f"<!-- neocortex.md v1.0 -->\n- {line} <!-- id: x -->\n- ~~{line}~~ <!-- id: y -->\n"
    _, *entries = FileReader("f", io.BytesIO(file.encode()))
    found = [(entry.fields["text"], entry.fields["id"]) for entry in entries]
    assert found == [(text, "x"), (text, "y")]


def test_a_line_is_dated_by_the_clock_of_its_message(life):
    life.say("I live in Porto.", "2026-04-06T19:30-07:00")
    assert "lives in Porto. <!-- id" in (text := life.exported())
    assert "updated: 2026-04-06" in text
