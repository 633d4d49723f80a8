"""`nca memory facts`, `themes`, `story`, `portrait` and `index`: what is understood of a user."""

import json
import sys
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from nca.runtime.cli.moments import moment
from nca.runtime.cli.options import DEFAULT_USER, AsJson, Config, DataDir, User, open_memory
from nca.runtime.cli.plain import one_line, plain

if TYPE_CHECKING:
    from nca.memory_store.knowledge.facts.records import Fact
    from nca.memory_store.knowledge.portrait.index import Context
    from nca.memory_store.memory import Memory
    from nca.memory_store.records import Record
    from nca.runtime.cli.standalone import Light

R = TypeVar("R")

LINE_CHARACTERS = 400

NoModel = Annotated[bool, typer.Option("--no-model", help="Call no chat model.")]
Query = Annotated[str, typer.Argument(help="A question, or a few words.")]
FactId = Annotated[str, typer.Argument(help="Its id, from `nca memory facts`.")]

facts = typer.Typer(invoke_without_command=True)
index = typer.Typer(help="Look up facts, themes and imported lines.", no_args_is_help=True)


def on_memory(
    user: str,
    data_dir: Path | None,
    config: str | None,
    work: "Callable[[Memory, Light | None], Awaitable[R]]",
    *,
    no_model: bool,
) -> R:
    import asyncio

    from nca.memory_store.async_store import LocalMemory
    from nca.runtime.cli.standalone import with_model
    from nca.runtime.configuration import load_settings

    async def without_model() -> R:
        return await work(LocalMemory(memory._parts), None)

    with open_memory(user, data_dir, config, create=False) as memory:
        if no_model:
            return asyncio.run(without_model())
        return with_model(load_settings(config, data_dir=data_dir), memory._parts, work)


@facts.callback()
def list_facts(
    context: typer.Context,
    valid_at: Annotated[
        str | None, typer.Option(metavar="TIME", help="What held then.", show_default="now")
    ] = None,
    history: Annotated[bool, typer.Option("--history", help="All that ever held.")] = False,
    kind: Annotated[
        str | None, typer.Option(help="Only those of one kind, such as plan or constraint.")
    ] = None,
    as_json: AsJson = False,
    user: User = DEFAULT_USER,
    data_dir: DataDir = None,
    config: Config = None,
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
    with open_memory(user, data_dir, config, create=False) as memory:
        found = (
            memory.fact_history(kind=kind) if history else memory.facts(valid_at=then, kind=kind)
        )
    _show("facts", found, list(map(_fact_row, found)), as_json, "No facts.")


@facts.command("edit")
def edit_fact(
    id: FactId,
    text: Annotated[str, typer.Argument(help="What is true instead.")],
    user: User = DEFAULT_USER,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Correct a fact. No later reading undoes it."""
    with open_memory(user, data_dir, config, create=False) as memory:
        print(plain(_fact_row(memory.edit_fact(id, text))))


@facts.command("remove")
def remove_fact(
    id: FactId, user: User = DEFAULT_USER, data_dir: DataDir = None, config: Config = None
) -> None:
    """Remove a fact for good. The messages that it rests on stay: `nca forget` erases those."""
    with open_memory(user, data_dir, config, create=False) as memory:
        memory.remove_fact(id)
    print("Removed the fact.")


def _fact_row(fact: "Fact") -> str:
    until = fact.valid_to.date() if fact.valid_to else " " * 10
    return (
        f"{fact.id}  {fact.kind:<11}  {fact.valid_from.date()}  {until}  "
        f"{fact.confidence:.2f}  {fact.text}"
    )


def themes(
    as_json: AsJson = False,
    user: User = DEFAULT_USER,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """List themes, weightiest first, each with the ids of its evidence."""
    with open_memory(user, data_dir, config, create=False) as memory:
        found = memory.themes()
    rows = [row for theme in found for row in (theme.text, f"  {' '.join(theme.sources)}")]
    _show("themes", found, rows, as_json, "No themes yet. `nca sleep` looks for them.")


def story(
    as_json: AsJson = False,
    user: User = DEFAULT_USER,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Show the story so far."""
    with open_memory(user, data_dir, config, create=False) as memory:
        found = memory.story()
    rows = [line.text for line in found]
    _show("story", found, rows, as_json, "No story yet. `nca sleep` tells it.")


def portrait(user: User = DEFAULT_USER, data_dir: DataDir = None, config: Config = None) -> None:
    """Show the portrait: what is most worth knowing of the user."""
    with open_memory(user, data_dir, config, create=False) as memory:
        print(plain(memory.portrait()), end="")


@index.command()
def route(
    query: Query,
    no_model: NoModel = False,
    as_json: AsJson = False,
    user: User = DEFAULT_USER,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Name the sections that a query is about. The light model rephrases one that finds none."""
    from nca.runtime.upkeep import lookup

    found = on_memory(
        user,
        data_dir,
        config,
        lambda m, light: lookup.route(m, light, query),
        no_model=no_model,
    )
    rows = [f"{score:.2f}  {section}" for section, score in found.scores.items()]
    _print(found.model_dump(mode="json"), rows, as_json, "No section bears on that.")


@index.command()
def context(
    query: Query,
    limit: Annotated[int, typer.Option(help="The most entries to show.")] = 10,
    no_model: NoModel = False,
    as_json: AsJson = False,
    user: User = DEFAULT_USER,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """List the entries that bear on a query. The light model rephrases one that finds none."""
    from nca.runtime.upkeep import lookup

    found = on_memory(
        user,
        data_dir,
        config,
        lambda m, light: lookup.context(m, light, query, limit),
        no_model=no_model,
    )
    _show_entries(found, as_json, "No entry bears on that.")


@index.command()
def budget(
    count: Annotated[int, typer.Argument(help="How many entries.")] = 20,
    as_json: AsJson = False,
    user: User = DEFAULT_USER,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """List the weightiest entries."""

    found = on_memory(user, data_dir, config, lambda m, _: m.index.budget(count), no_model=True)
    _show_entries(found, as_json, "No entries.")


@index.command()
def stats(
    as_json: AsJson = False,
    user: User = DEFAULT_USER,
    data_dir: DataDir = None,
    config: Config = None,
) -> None:
    """Count the entries, in all and by section."""

    found = on_memory(user, data_dir, config, lambda m, _: m.index.stats(), no_model=True)
    counts = found.model_dump(exclude={"sections"}) | found.model_dump()["sections"]
    _print(found.model_dump(), [f"{name:<10} {n:>9,}" for name, n in counts.items()], as_json, "")


def _show_entries(found: "Context", as_json: bool, if_none: str) -> None:
    rows = [f"{e.section:<9}  {one_line(e.text, LINE_CHARACTERS)}" for e in found.entries]
    _print(found.model_dump(mode="json"), rows, as_json, if_none)


def _show(
    name: str, records: "Sequence[Record]", rows: list[str], as_json: bool, if_none: str
) -> None:
    _print({name: [one.model_dump(mode="json") for one in records]}, rows, as_json, if_none)


def _print(value: object, rows: list[str], as_json: bool, if_none: str) -> None:
    if as_json:
        print(json.dumps(value))
    elif rows:
        print("\n".join(plain(row.replace("\n", " ")) for row in rows))
    else:
        print(if_none, file=sys.stderr)
