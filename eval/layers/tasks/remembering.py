"""What becomes of memories over time: facts, links, use and sleep."""

from nca.eval.layers.records import Checks
from nca.eval.layers.session import Session, exercises
from nca.memory_store.clock import DAY
from nca.memory_store.knowledge.context.wording import escaped

# A few themes and the story, after the facts.
ROOMY_PORTRAIT = {"memory": 1000}
SLEEP_CALLS = 3


@exercises(7, 9)
def keep_the_portrait_current(user: Session) -> Checks:
    user.seed("I live in Leeds.", ago=200 * DAY)
    user.seed("I moved to Porto.", ago=10 * DAY)
    asked = user.ask("Where do I live?")
    yield "the portrait has the new home", "Porto" in asked.portrait
    yield "the portrait has dropped the old one", "Leeds" not in asked.portrait
    yield "the reply gives the new home", asked.says("Porto")


@exercises(11)
def follow_a_link_between_names(user: Session) -> Checks:
    user.seed("My aunt Mei lives in Taipei.", ago=90 * DAY)
    user.seed("A typhoon hit Taipei.", ago=3 * DAY)
    asked = user.ask("What is new with Mei?")
    yield "the prompt has what befell her city", "typhoon" in asked.found
    yield "the reply tells of it", asked.says("typhoon")


@exercises(13)
def revive_a_memory_by_using_it(user: Session) -> Checks:
    user.seed("The cello in the attic has a cracked bridge.", ago=120 * DAY)
    before = user.tell("The attic cello needs tuning.")
    yield "a faded memory is not volunteered", "cracked bridge" not in before.found
    user.start_afresh()
    yield "a question still finds it", user.ask("What is wrong with the cello?").says("bridge")
    user.start_afresh()
    after = user.tell("The attic cello needs polishing.")
    yield "once used, it is volunteered", "in the attic has a cracked bridge" in after.found


@exercises(17, 21)
def wake_with_a_theme_and_a_story(user: Session) -> Checks:
    runs = (
        user.seed("I signed up for a 5K run in May.", ago=60 * DAY),
        user.seed("Did my first five-mile run today!", ago=30 * DAY),
        user.seed("My new running shoes made the long run easier.", ago=15 * DAY),
    )
    slept = user.sleep(SLEEP_CALLS)
    user.configure(context={"embedded": ROOMY_PORTRAIT})
    asked = user.ask("What sport do I keep coming back to?")
    themes = [theme.text for theme in slept.themes if set(runs) <= set(theme.sources)]
    yield (
        "the portrait has a theme of the three runs",
        any(escaped(t) in asked.portrait for t in themes),
    )
    yield (
        "the portrait has the story",
        any(escaped(one.text[:80]) in asked.portrait for one in slept.story),
    )
    yield "the reply names the sport", asked.says("run", "running", "5K")


TASKS = (
    keep_the_portrait_current,
    follow_a_link_between_names,
    revive_a_memory_by_using_it,
    wake_with_a_theme_and_a_story,
)
