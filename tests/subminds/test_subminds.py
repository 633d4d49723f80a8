import pytest

from nca import subminds


@pytest.mark.parametrize("name", subminds.NAMES)
def test_small_talk_earns_silence(listening, name):
    assert listening(name)("ok thanks") is None


def test_metacognition_flags_an_invented_detail_but_not_a_remembered_one(listening):
    talk = listening("metacognition")
    talk.long_ago("My dog is called Biscuit.")
    assert talk("What is my dog called?", "Your dog is called Biscuit.") is None
    assert "Whiskers" in talk("What is my cat called?", "Your cat is called Whiskers.").text


def test_metacognition_notices_corrections_dodges_and_repetition(listening):
    talk = listening("metacognition")
    advice = "Fresh basil and ripe tomatoes make a fine summer salad."
    assert talk("I am cooking tonight.", advice) is None
    assert "repeating" in talk("I bought pasta.", advice).text
    assert (
        "not answered"
        in talk("When does the ferry leave?", "Sailors adore stormy weather tales.").text
    )
    assert "corrected" in talk("No, that's wrong. I never said that.").text


def test_metacognition_takes_the_models_word_only_for_what_the_reply_says(listening):
    talk = listening("metacognition")
    assert talk("What is my favourite colour?", "Your favourite colour is mauve.") is None
    assert "mauve" in talk.deepened(unsupported="is mauve").text
    assert talk.deepened(unsupported="is crimson") is None


def test_deduction_checks_dates_and_premises(listening):
    talk = listening("deductive")
    assert talk("The exam is on Tuesday 10 March 2026.") is None
    assert "is a Tuesday" in talk("The party is on Friday 10 March 2026.").text
    assert "Ingrid" in talk("When did I last see Ingrid?").text


def test_deduction_asks_the_model_about_what_is_no_fact(listening):
    talk = listening("deductive")
    talk.long_ago("Flying in a helicopter has never once happened to me.")
    assert talk("Flying in that helicopter over Rome was a thrill.") is None
    assert "never once" in talk.deepened(verdict="conflict").text
    assert talk.deepened(verdict="compatible") is None


def test_emotion_holds_the_spotlight_for_a_while_and_then_lets_go(listening):
    talk = listening("emotional_coherence")
    assert talk("My mother passed away this morning.").spotlight
    assert "comfort" in talk.deepened(need="comfort").text
    held = [talk("The kettle is on.", mode="spotlight") for _ in range(4)]
    assert held[0].spotlight
    assert not (held[-1] and held[-1].spotlight)


def test_emotion_answers_a_run_of_low_messages_but_not_one_grumble(listening):
    talk = listening("emotional_coherence")
    assert talk("What is a synonym for happy?") is None
    assert talk("My phone battery is low.") is None
    talk("The traffic was awful.")
    assert "low" in talk("This printer is so annoying.").text


def test_the_graph_supplies_relations_two_hops_out(listening):
    talk = listening("knowledge_graph")
    talk.long_ago("Priya works at Novartis.")
    talk.long_ago("Novartis is based in Basel.", days=9)
    found = talk("I am meeting Priya for lunch.")
    assert "Novartis" in found.text
    assert "Basel" in found.text
    assert "Novartis" in found.seeds


def test_the_graph_keeps_only_relations_that_the_message_spells_out(listening):
    talk = listening("knowledge_graph")
    talk("Apparently Priya outsprinted Tomasz.")
    link = {"subject": "Priya", "relation": "outsprinted", "object": "Tomasz"}
    assert "Priya outsprinted Tomasz" in talk.deepened(relations=[link]).text
    assert talk.deepened(relations=[link | {"relation": "married"}]) is None


def test_anticipation_raises_a_coming_date_once_and_an_open_loop(listening):
    talk = listening("anticipatory")
    talk.long_ago("My driving test is on 4 March.")
    assert "Wednesday 4 March" in talk("Good morning!").text
    assert talk("The soup was nice.") is None
    assert "renew the insurance" in talk("I still need to renew the insurance.").text
    assert "comparing quotes" in talk.deepened(need="comparing quotes").text


def test_consolidation_sees_a_subject_recur_across_conversations(listening):
    talk = listening("consolidation")
    talk.long_ago("I started pottery classes.", days=60)
    talk.long_ago("My first pottery bowl cracked in the kiln.", days=30)
    assert "pottery" in talk("Pottery went well today.").text.lower()
    assert "keeps at pottery" in talk.deepened(pattern="The user keeps at pottery.").text
    assert talk("More pottery tomorrow.") is None
