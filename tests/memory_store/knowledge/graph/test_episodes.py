from datetime import timedelta

import pytest

MINUTE = timedelta(minutes=1)
TALKS = {
    "bread": ["How long should sourdough bread proof?", "My sourdough loaf is dense.", "ok thanks"],
    "taxes": ["I have to file my tax return.", "Which tax deductions can a freelancer claim?"],
    "trip": ["Help me plan a holiday in Crete.", "Which beaches in Crete are quiet?"],
}


@pytest.fixture
def talks(say):
    return {name: [say(text, after=MINUTE) for text in texts] for name, texts in TALKS.items()}


def test_a_change_of_subject_starts_an_episode(knowledge, talks):
    trip, taxes, bread = knowledge.episodes.page(10)
    assert [episode.topic.split(",")[0] for episode in (bread, taxes, trip)] == [
        "sourdough",
        "tax",
        "Crete",
    ]
    assert (bread.start, bread.end) == (talks["bread"][0].at, talks["bread"][-1].at)
    assert knowledge.episodes.page(10, before=taxes.start) == [bread]
    assert len({episode.cluster for episode in (bread, taxes, trip)}) == 3


def test_a_subject_taken_up_again_is_a_new_episode_in_the_same_cluster(knowledge, say, talks):
    first, again = talks["bread"][0].seq, say("Can sourdough bread proof overnight?").seq
    episodes = knowledge.episodes.of([first, again])
    assert episodes[first].id != episodes[again].id
    assert episodes[first].cluster == episodes[again].cluster


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What were we doing before the tax return?", "bread"),
        ("What did we talk about after we discussed taxes?", "trip"),
        ("What were we working on before the vacation in Greece?", "taxes"),
        ("What were we talking about before this?", "taxes"),
    ],
)
def test_what_were_we_doing_before(knowledge, say, talks, question, answer):
    asked = say(question, after=MINUTE)
    found = knowledge.episodes.asked_about(question, asked.at)
    assert set(found) == {message.seq for message in talks[answer][:2]}


def test_other_questions_get_no_episode(knowledge, talks):
    now = knowledge.file.clock()
    assert knowledge.episodes.asked_about("When is the tax return due?", now) == {}
    assert knowledge.episodes.asked_about("What were we doing before the zeppelin?", now) == {}


def test_a_late_arrival_joins_the_episode_of_its_time(knowledge, say, talks):
    late = say("Rye flour makes denser bread.", talks["bread"][1].at.isoformat())
    episodes = knowledge.episodes.of([late.seq, talks["bread"][0].seq])
    assert len({episode.id for episode in episodes.values()}) == 1
