from datetime import timedelta

import pytest

from nca.memory_store.knowledge.graph.causes import Causes
from nca.memory_store.knowledge.phrase_search import PhraseSearch


@pytest.mark.parametrize(
    ("link", "remark", "question", "least"),
    [
        (
            "Sarah works at DeepMind.",
            "DeepMind's protein folding is a marvel.",
            "How's Sarah?",
            0.8,
        ),
        ("Mark joined Orsted.", "Orsted is building turbines.", "what is mark up to", 0.8),
        (
            "Tunde's been with Paystack for ages.",
            "I hear paystack was sold.",
            "Any Tunde news?",
            0.6,
        ),
        ("My aunt Mei lives in Taipei.", "A typhoon hit Taipei.", "Is my aunt safe?", 0.7),
    ],
)
def test_a_question_about_someone_reaches_what_they_are_tied_to(
    knowledge, say, link, remark, question, least
):
    say(link)
    unrelated, related = say("Nokia makes routers now."), say(remark)
    reached = knowledge.graph.activation(question)
    assert reached[related.seq] >= least
    assert unrelated.seq not in reached
    assert related.seq not in knowledge.graph.activation(question, as_of=unrelated.at)


def test_a_name_that_is_everywhere_points_nowhere(knowledge, say):
    say("Sarah lives in London.")
    for number in range(40):
        last = say(f"It rained in London on day {number}.")
    assert last.seq not in knowledge.graph.activation("How is Sarah?")


def test_a_seed_starts_activation_as_a_name_does(knowledge, say):
    remark = say("The DeepMind paper is out.")
    assert remark.seq in knowledge.graph.activation("Anything new?", seeds=["deepmind"])


def test_people_are_known_by_their_other_names(knowledge, say):
    say("I had lunch with my sister Ana.", speaker="Eva")
    say("Robert goes by Bobby.")
    say("I met Sarah Chen.")
    assert knowledge.graph.aliases("How is my sister?") == ["Ana"]
    assert knowledge.graph.aliases("How is Ana?") == ["sister"]
    assert knowledge.graph.aliases("Where is Bobby?") == ["Robert"]
    assert knowledge.graph.aliases("Who is sarah?") == ["Sarah Chen"]
    say("I met Sarah Jones.")
    assert knowledge.graph.aliases("Who is Sarah?") == []


def test_relations_reach_two_hops_and_leave_out_what_has_ended(knowledge, say):
    say("Sarah works at Nokia.")
    job = say("Sarah joined DeepMind.")
    say("DeepMind is based in London.")
    near, far = knowledge.graph.relations(["sarah"])
    assert (near.text, near.sources) == ("Sarah works at DeepMind.", (job.id,))
    assert (far.subject, far.object) == ("DeepMind", "London")
    assert knowledge.graph.relations(["Sarah"], hops=1) == [near]
    assert knowledge.graph.relations(["Nokia"]) == []


def test_the_overview_shows_entities_and_their_ties(knowledge, say):
    first = say("Sarah works at DeepMind.")
    say("I saw Sarah with Tom."), say("Oslo was cold.")
    view = knowledge.graph.overview(10, around="Sarah")
    assert {n.name: n.mentions for n in view.nodes} == {"Sarah": 2, "DeepMind": 1, "Tom": 1}
    assert {(edge.target, edge.relation) for edge in view.edges} == {
        ("DeepMind", "works at"),
        ("Tom", "mentioned with"),
    }
    assert sorted(knowledge.names.of([first.seq])[first.seq]) == ["DeepMind", "Sarah"]


def test_why_follows_the_chain_of_causes(knowledge, say):
    pipe = say("A pipe froze in the cellar.")
    flood = say("That caused a flood downstairs.", after=timedelta(minutes=1))
    say("I bought a lamp.")
    party = say("We cancelled the party because of the flood.")
    reached = knowledge.graph.activation("Why was the party cancelled?")
    assert sorted(reached, key=reached.get) == [pipe.seq, flood.seq, party.seq]
    assert knowledge.graph.causes_of([party.seq, pipe.seq]) == {party.seq: [flood.id]}
    assert knowledge.graph.activation("When was the party?") == {}


def test_causes_that_were_stemmed_by_other_rules_are_found_again(knowledge, say):
    say("I dropped out of the marathon.")
    say("Because my knee gave out.", after=timedelta(seconds=30))
    say("We cancelled the party because of the flood.")
    stems = "SELECT stem, seq FROM explained ORDER BY 1, 2"
    assert {seq for _, seq in knowledge.file.db.read(stems)} == {1, 3}
    before = knowledge.file.db.read(stems)
    knowledge.file.db.read("UPDATE explained SET stem = stem || 'i'")
    Causes(knowledge.file, PhraseSearch(knowledge.search)).stem_again()
    assert knowledge.file.db.read(stems) == before


def test_an_answer_to_why_is_the_cause_of_what_was_said_before(knowledge, say):
    say("I dropped out of the marathon.")
    say("Oh no, why?", role="assistant", after=timedelta(seconds=5))
    knee = say("Because my knee gave out.", after=timedelta(seconds=30))
    assert knee.seq in knowledge.graph.activation("What made me drop out of the marathon?")
