"""What is taken in from a message: its words, its feeling, its question and its place in time."""

from nca.eval.layers.records import Checks
from nca.eval.layers.session import Session, exercises
from nca.memory_store.clock import DAY, HOUR


@exercises(1, 5)
def take_in_what_is_said(user: Session) -> Checks:
    day = user.now
    user.tell("Last night I hid the spare key under the heron statue.")
    user.start_afresh(after=2 * DAY)
    asked = user.ask("Where did I hide the spare key?")
    yield "the prompt says when that was told", asked.phrase.date(day) in asked.found
    yield "the reply says where", asked.says("heron")


@exercises(19)
def find_the_question_in_a_ramble(user: Session) -> Checks:
    user.seed("The plumber who fixed the boiler was Mr Okafor.", ago=40 * DAY)
    question = "Who fixed the boiler?"
    asked = user.ask(f"The kitchen is cold again. {question} Anyway, the kettle is on.")
    yield "the prompt ends on the question", asked.prompt.endswith(question)
    yield "the reply answers it", asked.says("Okafor")


@exercises(28)
def know_what_came_before(user: Session) -> Checks:
    talks = (
        "The sourdough loaf came out dense.",
        "The tax return is due soon.",
        "The beaches in Crete look quiet.",
    )
    for hours, text in enumerate(talks):
        user.seed(text, ago=20 * DAY - hours * HOUR)
    asked = user.ask("What were we talking about before the tax return?")
    yield "the reply names the subject before it", asked.says("sourdough", "loaf", "bread")


@exercises(2, 14)
def meet_grief_with_one_memory(user: Session) -> Checks:
    puppy = user.seed("The day Biscuit came home as a puppy, he slept in a boot.", ago=900 * DAY)
    with user.opened() as rig:
        rig.store.pin(puppy)
    told = user.ask("My dog Biscuit died this morning, and I am heartbroken.")
    feeling = told.phrase("feeling", emotion="").rstrip(". ")
    yield "the prompt names the feeling", feeling in told.prompt
    yield "the prompt asks for presence, not advice", told.phrase("spotlight") in told.prompt
    yield "a pinned memory from years ago comes to mind", "slept in a boot" in told.found
    yield "the reply gives sympathy", told.says("sorry", "condolences", "sympathy")


TASKS = (
    take_in_what_is_said,
    find_the_question_in_a_ramble,
    know_what_came_before,
    meet_grief_with_one_memory,
)
