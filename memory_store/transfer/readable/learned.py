"""The files of what has been learned: knowledge, know-how, the portrait and the figures."""

from collections.abc import Iterator

from nca.memory_store.knowledge.portrait.collect import gather
from nca.memory_store.knowledge.portrait.entries import Entry
from nca.memory_store.knowledge.portrait.sections import SECTIONS
from nca.memory_store.knowledge.portrait.selection import fitted
from nca.memory_store.parts import Parts
from nca.memory_store.transfer.readable.pages import page, sectioned
from nca.memory_store.workspace.procedures import Lesson


def knowledge(parts: Parts) -> Iterator[tuple[str, str]]:
    """`semantic/` has every entry, where the portrait has only those that fit."""
    now, rules = parts.clock(), parts.settings.portrait
    known = gather(parts.knowledge, now)
    # Themes and the story have files of their own.
    lasting = [k.entry for k in known if not (k.insight and k.insight.kind in ("theme", "story"))]
    lasting.sort(key=lambda entry: (-entry.weight, entry.text))
    for section in SECTIONS:
        if entries := [entry for entry in lasting if entry.section == section]:
            past = [one for entry in entries for one in (entry, *entry.history) if one.until]
            held = [
                ("What holds", [_dated(entry) for entry in entries if not entry.until]),
                ("What held before", [_dated(entry) for entry in past]),
            ]
            yield f"semantic/{section.lower()}.md", sectioned(section, held)
    kept = [k.entry for k in fitted(known, now, rules, rules.target_tokens) if not k.entry.until]
    portrait = ((name, [one.text for one in kept if one.section == name]) for name in SECTIONS)
    yield "intel/portrait.md", sectioned("Portrait", portrait)


def insights(parts: Parts) -> Iterator[tuple[str, str]]:
    made = parts.knowledge.insights
    yield "intel/themes.md", page("Themes", (theme.text for theme in made.themes()))
    yield "intel/story.md", page("The story so far", (line.text for line in made.story()))


def know_how(parts: Parts) -> Iterator[tuple[str, str]]:
    known = parts.workspace.procedures.all()
    procedures = (
        f'For "{one.goal}": {", then ".join(one.tools)}. It worked {one.successes} times in a row.'
        for one in known.procedures
    )
    yield "procedural/procedures.md", page("Procedures", procedures)
    yield "procedural/lessons.md", page("Lessons", map(_lesson, known.lessons))
    yield "procedural/rules.md", page("Standing rules", parts.workspace.directives.standing_rules())


def metrics(parts: Parts) -> Iterator[tuple[str, str]]:
    roles = parts.db.read("SELECT role, count(*) FROM messages GROUP BY role ORDER BY role")
    figures = {
        **{f"Messages with the role {role}": number for role, number in roles},
        "Conversations": parts.db.value("SELECT count(DISTINCT conversation) FROM messages"),
        "Turns": parts.db.value("SELECT count(*) FROM turns"),
        "Episodes": parts.db.value("SELECT count(*) FROM episodes"),
        "Retrievals": parts.db.value("SELECT count(*) FROM retrievals"),
        "Tokens spent today": parts.workspace.spending.today(),
    }
    yield "metrics/counts.md", page("Counts", (f"{name}: {n:,}" for name, n in figures.items()))
    choices = (
        (
            f"Choice of {facet}, in {domain}",
            [
                f"{choice}: {reward:.0%} good, on a weight of {weight:.1f} outcomes"
                for choice, (reward, weight) in expected.items()
            ],
        )
        for (facet, domain), expected in sorted(parts.workspace.outcomes.expectations().items())
    )
    yield "metrics/outcomes.md", sectioned("Outcomes", choices)


def _dated(entry: Entry) -> str:
    until = f", until {entry.until.date()}" if entry.until else ""
    return f"{entry.text} (said {entry.updated.date()}{until})"


def _lesson(lesson: Lesson) -> str:
    if (mishap := lesson.failed_call) is None:
        return f'For "{lesson.goal}": {", then ".join(lesson.tools)} did not work.'
    outcome = "failed" if mishap.state == "failed" else "was refused"
    call = f"{mishap.call.tool} {mishap.call.arguments}"
    return f'For "{lesson.goal}": {call} {outcome}. {mishap.reason}'
