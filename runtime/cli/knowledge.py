"""`nca memory facts`, `themes`, `story`, `portrait` and `index`: what is understood of a user."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from nca.runtime.cli.options import AsJson, MemoryOptions, NoModel, Query, moment, with_options
from nca.runtime.cli.output import one_line, plain, print_json, print_records, print_rows

if TYPE_CHECKING:
    from nca.memory_store.knowledge.facts.records import Fact
    from nca.memory_store.knowledge.portrait.index import Context
    from nca.memory_store.records import Record

LINE_CHARACTERS = 400

FactId = Annotated[str, typer.Argument(help="Its id, from `nca memory facts`.")]

facts = typer.Typer(invoke_without_command=True)
index = typer.Typer(help="Look up facts, themes and imported lines.", no_args_is_help=True)


@facts.callback()
@with_options
def list_facts(
    options: MemoryOptions,
    context: typer.Context,
    valid_at: Annotated[
        str | None, typer.Option(metavar="TIME", help="What held then.", show_default="now")
    ] = None,
    history: Annotated[bool, typer.Option("--history", help="All that ever held.")] = False,
    kind: Annotated[
        str | None, typer.Option(help="Only those of one kind, such as plan or constraint.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List facts, oldest first: id, kind, from when, until when, confidence and text."""
    from nca.memory_store.errors import InvalidInputError

    if context.invoked_subcommand:
        # Taken for the default user's, they would change the wrong memory.
        sources = (context.get_parameter_source(name) for name in ("user", "data_dir", "config"))
        if any(source and source.name == "COMMANDLINE" for source in sources):
            raise InvalidInputError(f"Put the options after `{context.invoked_subcommand}`.")
        return
    if history and valid_at:
        raise InvalidInputError("Give --valid-at or --history, not both.")
    then = moment("--valid-at", valid_at)
    with options.open() as memory:
        found = (
            memory.fact_history(kind=kind) if history else memory.facts(valid_at=then, kind=kind)
        )
    _show_all("facts", found, list(map(_fact_row, found)), as_json, "No facts.")


@facts.command("edit")
@with_options
def edit_fact(
    options: MemoryOptions,
    id: FactId,
    text: Annotated[str, typer.Argument(help="What is true instead.")],
) -> None:
    """Correct a fact. No later reading undoes it."""
    with options.open() as memory:
        print(plain(_fact_row(memory.edit_fact(id, text))))


@facts.command("remove")
@with_options
def remove_fact(options: MemoryOptions, id: FactId) -> None:
    """Remove a fact for good. The messages that it rests on stay: `nca forget` erases those."""
    with options.open() as memory:
        memory.remove_fact(id)
    print("Removed the fact.")


def _fact_row(fact: "Fact") -> str:
    until = fact.valid_to.date() if fact.valid_to else " " * 10
    return (
        f"{fact.id}  {fact.kind:<11}  {fact.valid_from.date()}  {until}  "
        f"{fact.confidence:.2f}  {fact.text}"
    )


@with_options
def themes(options: MemoryOptions, as_json: AsJson = False) -> None:
    """List themes, weightiest first, each with the ids of its evidence."""
    with options.open() as memory:
        found = memory.themes()
    rows = [row for theme in found for row in (theme.text, f"  {' '.join(theme.sources)}")]
    _show_all("themes", found, rows, as_json, "No themes yet. `nca sleep` looks for them.")


@with_options
def story(options: MemoryOptions, as_json: AsJson = False) -> None:
    """Show the story so far."""
    with options.open() as memory:
        found = memory.story()
    rows = [line.text for line in found]
    _show_all("story", found, rows, as_json, "No story yet. `nca sleep` tells it.")


@with_options
def portrait(options: MemoryOptions) -> None:
    """Show the portrait: what is most worth knowing of the user."""
    with options.open() as memory:
        print(plain(memory.portrait()), end="")


@index.command()
@with_options
def route(
    options: MemoryOptions, query: Query, no_model: NoModel = False, as_json: AsJson = False
) -> None:
    """Name the sections that a query is about. The light model rephrases one that finds none."""
    from nca.runtime.upkeep import lookup

    found = options.run(lambda m, light: lookup.route(m, light, query), no_model=no_model)
    rows = [f"{score:.2f}  {section}" for section, score in found.scores.items()]
    _show(found, rows, as_json, "No section bears on that.")


@index.command()
@with_options
def context(
    options: MemoryOptions,
    query: Query,
    limit: Annotated[int, typer.Option(help="The most entries to show.")] = 10,
    no_model: NoModel = False,
    as_json: AsJson = False,
) -> None:
    """List the entries that bear on a query. The light model rephrases one that finds none."""
    from nca.runtime.upkeep import lookup

    found = options.run(lambda m, light: lookup.context(m, light, query, limit), no_model=no_model)
    _show_entries(found, as_json, "No entry bears on that.")


@index.command()
@with_options
def budget(
    options: MemoryOptions,
    count: Annotated[int, typer.Argument(help="How many entries.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List the weightiest entries."""
    with options.open() as memory:
        found = memory.index.budget(count)
    _show_entries(found, as_json, "No entries.")


@index.command()
@with_options
def stats(options: MemoryOptions, as_json: AsJson = False) -> None:
    """Count the entries, in all and by section."""
    with options.open() as memory:
        found = memory.index.stats()
    counts = found.model_dump(exclude={"sections"}) | found.model_dump()["sections"]
    _show(found, [f"{name:<10} {n:>9,}" for name, n in counts.items()], as_json)


def _show_entries(found: "Context", as_json: bool, if_none: str) -> None:
    rows = [f"{e.section:<9}  {one_line(e.text, LINE_CHARACTERS)}" for e in found.entries]
    _show(found, rows, as_json, if_none)


def _show_all(
    name: str, records: "Sequence[Record]", rows: list[str], as_json: bool, if_none: str
) -> None:
    if as_json:
        print_records(name, records)
    else:
        print_rows(rows, if_none)


def _show(record: "Record", rows: list[str], as_json: bool, if_none: str = "") -> None:
    if as_json:
        print_json(record.model_dump(mode="json"))
    else:
        print_rows(rows, if_none)
