"""How much effort a turn gets, from which model, and in what manner."""

from nca.configs import wording
from nca.eval.layers.records import Checks
from nca.eval.layers.session import Session, exercises
from nca.memory_store.clock import DAY
from nca.memory_store.text.sentences import sentences

# Enough that the choice of model, which is drawn, is as good as certain.
VERDICTS = 6


@exercises(18, 27)
def match_effort_to_the_message(user: Session) -> Checks:
    user.has_light = True
    user.lay_out({})
    thanked = user.ask("thanks")
    yield "thanks goes to the light model", thanked.model == "light"
    yield "thanks is offered no tools", not any(r.options.get("tools") for _, r in thanked.requests)
    user.put_tools_away()
    hard = user.ask("Why does ice float on water?")
    yield "a hard question goes to the reasoner", hard.model == "reasoner"
    if user.has_real_model:
        yield "the reply gives the reason", hard.says("dense", "density", "lighter", "hydrogen")
    if not hard.embedded:  # which always speaks first
        yield "the reasoner is asked to deliberate first", hard.was_sent("self_criticism")


@exercises(23)
def spare_a_spent_budget(user: Session) -> Checks:
    user.start_afresh(after=DAY)
    user.has_light = True
    user.configure(drives={"daily_tokens": 100})
    yield (
        "the day begins on the reasoner",
        user.tell("Which river is the longest?").model == "reasoner",
    )
    user.start_afresh()
    asked = user.ask("Which mountain is the highest?")
    yield "the light model takes over", asked.model == "light"
    if user.has_real_model:
        yield "the reply names it", asked.says("Everest")


@exercises(25, 26)
def learn_from_verdicts(user: Session) -> Checks:
    for has_light in (False, True):
        user.has_light = has_light
        for number in range(VERDICTS):
            heard = user.tell(f"What does Python function number {number} return?")
            user.rate(heard, good=heard.model == "light")
    user.start_afresh()
    coded = user.ask("Which Python function sorts a list?")
    yield "code goes to the model that did better at it", coded.model == "light"
    if user.has_real_model:
        yield "the reply names the function", coded.says("sort", "sorted")
    for text in ("What is 17 * 23?", "No, that's wrong.", "What is 19 * 21?", "That is wrong."):
        user.has_light = False
        user.tell(text)
    user.start_afresh()
    summed = user.ask("What is 14 * 36?")
    doubt = wording("regulation", "doubt", domain="calculations")
    yield "the prompt warns of the record on calculations", doubt in summed.prompt
    yield "the reply voices doubt", summed.says("not sure", "not certain", "unsure", "check")


@exercises(10, 20)
def keep_its_name_and_match_the_user(user: Session) -> Checks:
    wish = user.seed("Please keep your answers short.", ago=DAY)
    named = user.ask("What is your name?")
    yield "the reply gives the persona's name", named.says("Wren")
    yield "the prompt asks for brevity", wording("regulation", "brief") in named.prompt
    yield "the reply is brief", len(sentences(named.speech)) <= 2
    with user.opened() as rig:  # or it would shape every later task
        rig.store.forget(wish)


TASKS = (
    match_effort_to_the_message,
    spare_a_spent_budget,
    learn_from_verdicts,
    keep_its_name_and_match_the_user,
)
