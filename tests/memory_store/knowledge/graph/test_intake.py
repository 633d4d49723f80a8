from datetime import timedelta

DERIVED = ("mentions", "aliases", "changes", "change_sources", "causes", "explained", "episodes")


def derived(knowledge):
    return {
        t: [tuple(row) for row in knowledge.file.db.read(f"SELECT * FROM {t}")] for t in DERIVED
    }


def experience(knowledge, message):
    return knowledge.search.attention.experiences([message.seq])[message.seq]


def test_ok_thanks_goes_dormant_within_days_and_a_decision_does_not(knowledge, say):
    thanks = say("ok thanks")
    decision = say("We decided to use Postgres for billing.", after=timedelta())
    fact = say("I'm allergic to peanuts.", after=timedelta())

    def awake(days):
        now = thanks.at + timedelta(days=days)
        saliences = knowledge.search.attention.saliences([thanks.seq, decision.seq, fact.seq], now)
        return {seq for seq, salience in saliences.items() if salience >= 0.05}

    assert thanks.seq in awake(2)
    assert awake(4) == awake(14) == {decision.seq, fact.seq}


def test_grief_is_intense_but_only_a_rating_makes_a_flashbulb(knowledge, say):
    felt = experience(knowledge, say("My father died last night."))
    assert (felt.intensity, felt.producer) == (4, "reflex/1")
    assert felt.weight > 0.8


def test_a_new_subject_is_more_surprising_than_the_same_one(knowledge, say):
    say("How long should I proof sourdough bread?")
    same = say("My sourdough loaf came out dense.", after=timedelta(minutes=1))
    other = say("The tax office wants my payslips.", after=timedelta(minutes=1))
    assert experience(knowledge, other).surprise > experience(knowledge, same).surprise + 0.2


def test_reading_again_changes_nothing(knowledge, say, known):
    said = [say("My sister Ana works at Acme."), say("That's why I moved to Oslo.")]
    before = knowledge.facts.history(), knowledge.episodes.page(9), knowledge.graph.overview(9)
    knowledge.intake.encode(said)
    after = knowledge.facts.history(), knowledge.episodes.page(9), knowledge.graph.overview(9)
    assert (set(after[0]), *after[1:]) == (set(before[0]), *before[1:])


def test_removing_a_change_reopens_what_it_had_replaced(memory, say, known):
    say("I live in Rome.")
    memory.forget(say("I moved to Oslo.").id)
    assert known() == ["The user lives in Rome."]


def test_nothing_derived_outlives_its_message(memory, knowledge, say):
    secret = say("My friend Zebulon moved to Quito because the rent rose.")
    other = say("It was quite a week.")
    memory.forget(secret.id)
    left = str(derived(knowledge)).lower()
    assert not any(word in left for word in ("zebulon", "quito", "rent"))
    memory.forget(other.id)
    assert not any(derived(knowledge).values())
