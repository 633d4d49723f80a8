"""What `/why` and `/memory` show."""

from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from nca.memory_store.browsing.traces import Page
from nca.memory_store.knowledge.facts.records import Fact
from nca.memory_store.records import Hit
from nca.runtime.cli.output import counted, one_line, speaker_of
from nca.runtime.loop.records import Cognition, Inspection
from nca.subminds.contract import Percept

WIDTH = 300
MOST_FACTS = 15


def why(turn: Inspection) -> Table:
    cues = [f"{cue.submind}, from turn {cue.from_turn}: {cue.text}" for cue in turn.cues]
    seconds = {step: f"{ms / 1000:.2f} s" for step, ms in turn.timings.items()}
    return sections(
        {
            "turn": [f"{turn.turn}, {turn.state}, {turn.mode}"],
            "percept": _percept(turn.perception) if turn.perception else [],
            "plan": [", ".join(f"{name} {value}" for name, value in turn.plan)]
            if turn.plan
            else [],
            "cues": cues,
            "calls": [
                f"{call.tool} {call.arguments}: conflict {call.conflict}{', halted' * call.halted}"
                for call in turn.calls
            ],
            "memories": [line for hit in turn.hits for line in _hit(hit)],
            "timings": [", ".join(f"{step.replace('_', ' ')} {s}" for step, s in seconds.items())],
        }
    )


def cognition(block: Cognition) -> Table:
    parts = block.model_dump(exclude={"written_afterwards"})
    lines = [f"{name.replace('_', ' ')}: {text}" for name, text in parts.items() if text]
    late = ["Written afterwards, on request. It played no part in the reply."]
    return sections({"cognition": late * block.written_afterwards + lines})


def overview(facts: Sequence[Fact], page: Page) -> Table:
    latest = [
        f"{trace.at:%Y-%m-%d} {trace.id} {speaker_of(trace)}: {one_line(trace.text, 80)}"
        for trace in page.memories
    ]
    return sections(
        {
            "stored": [counted(page.total, "memory", "memories")],
            "facts": [fact.text for fact in facts[-MOST_FACTS:]],
            "latest": latest,
        }
    )


def found(hits: Sequence[Hit]) -> Table:
    return sections({"memories": [line for hit in hits for line in _hit(hit)]})


def sections(content: dict[str, list[str]]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold cyan", min_width=9)
    table.add_column(overflow="fold")
    for title, lines in content.items():
        table.add_row(title, Text("\n".join(one_line(line, WIDTH) for line in lines) or "none"))
    return table


def _percept(percept: Percept) -> list[str]:
    lines = [
        f"{percept.kind}, {percept.depth}; {percept.emotion} (valence {percept.valence:+.2f}, "
        f"arousal {percept.arousal:.2f}, charge {percept.charge:.2f})"
    ]
    details = {
        "driving question": percept.driving_question,
        "entities": ", ".join(percept.entities),
        "times": ", ".join(f"{span.phrase} = {span.start:%Y-%m-%d}" for span in percept.times),
    }
    return lines + [f"{name}: {value}" for name, value in details.items() if value]


def _hit(hit: Hit) -> list[str]:
    parts = ", ".join(f"{name} {value:.2f}" for name, value in hit.why.items() if value)
    return [
        f"{hit.at:%Y-%m-%d} {speaker_of(hit)}: {hit.passage}",
        f"↳ {hit.id}, score {hit.score:.2f} ({parts})",
    ]
