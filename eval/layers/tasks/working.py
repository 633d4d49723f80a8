"""What a conversation or a task has in hand, and what is pruned from it."""

from nca.eval.layers.records import Checks, call
from nca.eval.layers.session import Session, exercises
from nca.memory_store.clock import HOUR
from nca.runtime.executive.tools.calls import exchange
from nca.runtime.loop.records import ClientPrompt
from nca.runtime.models.tokens import estimate

SMALL_WINDOW = 4000
SHORT_HISTORY = {"history": 60}
# Room for one of the task's results, and not for two.
SEGMENT_TOKENS = 16
ROOM_FOR_NOTES = {"reply": 130}
GAUGES = "The gauges read normal. " * 100


@exercises(3)
def keep_a_note_on_the_scratchpad(user: Session) -> Checks:
    user.configure(tools={"memory": True})
    note = call("note", text="The alarm code is 7304.")
    user.ask("Note on your scratchpad that the alarm code is 7304.", note)
    user.put_tools_away()
    asked = user.ask("What is the alarm code?")
    label = asked.phrase("jotted", text="").rstrip('"')
    yield "the prompt has the note", "7304" in asked.prompt.partition(label)[2].split("\n")[0]
    yield "the reply gives the code", asked.says("7304")


@exercises(3, 4)
def hold_the_thread_of_a_long_talk(user: Session) -> Checks:
    user.configure(context={"served": SHORT_HISTORY, "embedded": SHORT_HISTORY})
    priority = "Let's focus on the ferry timetable."
    for text in (priority, "The cottage on Barra sleeps six.", *["ok", "got it"] * 3):
        user.tell(text)
    asked = user.ask("What is the priority?")
    summary = asked.system.partition(asked.phrase("summary", lines=""))[2]
    yield "the summary has what left the history", "Barra sleeps six" in summary
    yield "the prompt has the priority", asked.phrase("priority", text=priority) in asked.prompt
    yield "the reply names it", asked.says("ferry")


@exercises(3, 6, 22)
def recall_what_was_pruned(user: Session) -> Checks:
    reports = [
        f"{GAUGES}\n\nValve seven is tagged QX-9931.\n\n{GAUGES}",
        "A physician comes to the plant on Thursdays.",
        *[GAUGES] * 12,
    ]
    inspection = call("inspect")
    tail = [m for number, text in enumerate(reports) for m in exchange(number, inspection, text)]
    tools = [{"type": "function", "function": {"name": inspection.tool}}]
    client = ClientPrompt(tail=tuple(tail), options={"tools": tools})
    toured = user.tell("Go round the site.", client=client, window=SMALL_WINDOW)
    yield "the results are pruned to fit", estimate(toured.prompt) < SMALL_WINDOW
    yield "the detail is among what was pruned", "QX-9931" not in toured.prompt
    user.start_afresh()
    yield "it is recalled at once", user.ask("What is valve seven tagged?").says("9931")
    user.start_afresh(after=2 * HOUR)
    with user.opened() as rig:
        rig.store.upkeep.recycle()
        rig.store.upkeep.encode()
    later = user.ask("Which day does the doctor visit the factory?")
    yield "once flushed, a result is found by its meaning", later.says("Thursday")


@exercises(3, 16)
def carry_notes_through_a_long_task(user: Session) -> Checks:
    gates = {
        "north.txt": "The north gate's code is 5190.",
        "south.txt": "The south gate's code is 2846.",
    }
    user.lay_out(gates)
    user.configure(tasks={"segment_tokens": SEGMENT_TOKENS}, context={"embedded": ROOM_FOR_NOTES})
    reads = (call("depot_read_file", name=name) for name in gates)
    done = user.assign("Read north.txt and south.txt, and give the code of each gate.", *reads)
    yield "notes are carried into a second segment", "notes from earlier segments" in done.prompt
    yield "the report gives both codes", done.says("5190") and done.says("2846")


TASKS = (
    carry_notes_through_a_long_task,
    keep_a_note_on_the_scratchpad,
    hold_the_thread_of_a_long_talk,
    recall_what_was_pruned,
)
