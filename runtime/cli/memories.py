"""`nca recall`, `nca forget` and `nca memory`. They start no Ray."""

import sys
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from nca.runtime.cli import knowledge, transfer
from nca.runtime.cli.options import AsJson, MemoryOptions, Query, moment, with_options
from nca.runtime.cli.output import counted, one_line, plain, print_json, print_records, speaker_of

if TYPE_CHECKING:
    from nca.memory_store import Forgotten, Hit, MemoryStore, Trace

LISTED_CHARACTERS = 100
RECALLED_CHARACTERS = 400

Id = Annotated[str, typer.Argument(help="A memory's id, from `nca recall` or `nca memory list`.")]

app = typer.Typer(help="Browse and correct memories, and see what they mean.", no_args_is_help=True)
app.add_typer(knowledge.facts, name="facts")
for command in (knowledge.themes, knowledge.story, knowledge.portrait):
    app.command()(command)
app.command()(transfer.imports)
app.add_typer(knowledge.index, name="index")


@with_options
def recall(
    options: MemoryOptions,
    query: Query,
    limit: Annotated[int, typer.Option(help="The most memories to show.")] = 10,
    as_json: AsJson = False,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="The moment of asking.", show_default="now")
    ] = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="TIME", help="Hide what was said later.")
    ] = None,
) -> None:
    """Find the memories that bear on a query, best first."""
    asked_at, hidden_after = moment("--at", at), moment("--as-of", as_of)
    with options.open() as memory:
        hits = memory.recall(query, limit=limit, at=asked_at, as_of=hidden_after)
    if as_json:
        print_records("memories", hits)
        return
    for hit in hits:
        print(_row(hit, one_line(hit.passage, RECALLED_CHARACTERS)))
    if not hits:
        print("No memory bears on that.", file=sys.stderr)


@with_options
def forget(
    options: MemoryOptions,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="The memories to forget.")
    ] = None,
    conversation: Annotated[
        str | None, typer.Option(metavar="NAME", help="Forget a whole conversation.")
    ] = None,
    about: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Show what is about a subject, and ask.")
    ] = None,
    imported: Annotated[
        str | None, typer.Option("--import", metavar="ID", help="Undo an import.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Forget all of this user.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Erase memories for good, with all that was derived from them."""
    from nca.memory_store.errors import DamagedError, InvalidInputError

    named = [one is not None for one in (about, conversation, imported)]
    if [bool(ids), *named, everything].count(True) != 1:
        raise InvalidInputError(
            "Say what to forget: ids, --about TEXT, --conversation NAME, --import ID or --all "
            "(only one)."
        )
    try:
        with options.open() as memory:
            if about is not None and not (ids := _chosen(memory, about, yes=yes)):
                return
            if imported is not None:
                forgotten = memory.forget_import(imported)
            elif ids:
                forgotten = memory.forget(*ids)
            else:
                if not yes and sys.stdin.isatty():
                    _confirm(memory, options.user, conversation)
                if conversation is None:
                    forgotten = memory.forget_all()
                else:
                    forgotten = memory.forget_conversation(conversation)
    except DamagedError:
        if not everything:
            raise
        _erase_damaged(options, ask=not yes and sys.stdin.isatty())
        return
    print(_outcome(forgotten))


@app.command("list")
@with_options
def list_memories(
    options: MemoryOptions,
    limit: Annotated[int, typer.Option(help="How many to a page.")] = 20,
    cursor: Annotated[str | None, typer.Option(help="Where the last page ended.")] = None,
    conversation: Annotated[str | None, typer.Option(metavar="NAME", help="Only this one.")] = None,
    as_json: AsJson = False,
) -> None:
    """List memories, newest first. A * marks a pinned one."""
    with options.open() as memory:
        page = memory.memories(limit=limit, cursor=cursor, conversation=conversation)
    if as_json:
        print_json(page.model_dump(mode="json"))
        return
    for trace in page.memories:
        print(_row(trace, one_line(trace.text, LISTED_CHARACTERS), "*" if trace.pinned else " "))
    more = f" For more: --cursor={page.next_cursor}" if page.next_cursor else ""
    print(f"{len(page.memories):,} of {page.total:,}.{more}", file=sys.stderr)


@app.command()
@with_options
def conversations(options: MemoryOptions, as_json: AsJson = False) -> None:
    """List conversations: last day, number of messages, name and title."""
    with options.open() as memory:
        found = memory.conversations()
    if as_json:
        print_records("conversations", found)
        return
    for one in found:
        names = "  ".join(one_line(name, len(name)) for name in (one.name, one.title) if name)
        print(f"{_day(one.last_at)}  {one.messages:>7,}  {names}")


@app.command()
@with_options
def show(options: MemoryOptions, id: Id, as_json: AsJson = False) -> None:
    """Show one memory in full."""
    with options.open() as memory:
        trace = memory.get(id)
    if as_json:
        print_json(trace.model_dump(mode="json"))
        return
    for label, value in _details(trace).items():
        if value:
            print(f"{label:<13} {one_line(value, RECALLED_CHARACTERS)}")
    print(f"\n{plain(trace.text)}")


@app.command()
@with_options
def edit(
    options: MemoryOptions, id: Id, text: Annotated[str, typer.Argument(help="What it should say.")]
) -> None:
    """Correct a memory. Its old text is forgotten."""
    with options.open() as memory:
        edited = memory.edit(id, text)
    print(f"Edited {plain(edited.id)}.")


@app.command()
@with_options
def pin(options: MemoryOptions, id: Id) -> None:
    """Keep a memory from ever going dormant."""
    with options.open() as memory:
        print(f"Pinned {plain(memory.pin(id).id)}.")


@app.command()
@with_options
def unpin(options: MemoryOptions, id: Id) -> None:
    """Let a pinned memory fade like any other."""
    with options.open() as memory:
        print(f"Unpinned {plain(memory.pin(id, pinned=False).id)}.")


def _erase_damaged(options: MemoryOptions, *, ask: bool) -> None:
    from nca.runtime.launch import with_shards

    if ask:
        question = f"The file of {options.user!r} is damaged. Erase it, for good?"
        typer.confirm(question, abort=True, err=True)
    with_shards(options.settings, lambda router: router.discard(options.user_key))
    print("The file was damaged, and has been erased.")


def _chosen(memory: "MemoryStore", subject: str, *, yes: bool) -> list[str]:
    """A search can be wrong, so a script too erases what it found only with `--yes`."""
    if not (found := memory.about(subject)):
        print("No memory is about that.", file=sys.stderr)
        return []
    for one in found:
        print(f"{plain(one.id)}  {one_line(one.text, RECALLED_CHARACTERS)}", flush=True)
    if not (yes or sys.stdin.isatty()):
        print("Nothing was erased. Add --yes to erase these.", file=sys.stderr)
        return []
    if not yes:
        question = f"Forget {counted(len(found), 'memory', 'memories')}, for good?"
        typer.confirm(question, abort=True, err=True)
    return [one.id for one in found]


def _confirm(memory: "MemoryStore", user: str, conversation: str | None) -> None:
    if total := memory.memories(limit=1, conversation=conversation).total:
        owner = f"the user {user!r}" if conversation is None else f"{conversation!r}"
        question = f"Forget {counted(total, 'memory', 'memories')} of {owner}, for good?"
        typer.confirm(question, abort=True, err=True)


def _outcome(forgotten: "Forgotten") -> str:
    outcome = f"Forgot {counted(forgotten.memories, 'memory', 'memories')}"
    if forgotten.redacted_replies:
        outcome += f" and redacted {counted(forgotten.redacted_replies, 'reply', 'replies')}"
    return f"{outcome}."


def _details(trace: "Trace") -> dict[str, str]:
    felt, episode = trace.experiential, trace.contextual.episode
    states = {"pinned": trace.pinned, "dormant": trace.dormant, "superseded": trace.superseded}
    salience = [f"{trace.salience:.2f}", f"tier W{trace.tier}", *filter(states.get, states)]
    return {
        "id": trace.id,
        "source id": trace.source_id or "",
        "said": f"{trace.at.isoformat(timespec='seconds')} by {speaker_of(trace)}",
        "edited": _day(trace.temporal.edited_at) if trace.temporal.edited_at else "",
        "conversation": f"{trace.conversation}, message {trace.temporal.position}",
        "episode": episode.topic if episode else "",
        "tells of": ", ".join(f"{e.phrase} ({e.start.date()})" for e in trace.temporal.events),
        "salience": ", ".join(salience),
        "feeling": f"{felt.emotion}, intensity {felt.intensity} of 5" if felt else "",
        "entities": ", ".join(trace.associative.entities),
        "caused by": ", ".join(trace.associative.causes),
        "linked": ", ".join(trace.associative.linked),
    }


def _row(memory: "Hit | Trace", text: str, mark: str = " ") -> str:
    speaker = one_line(speaker_of(memory), LISTED_CHARACTERS)
    return f"{plain(memory.id)} {mark}{_day(memory.at)}  {speaker}: {text}"


def _day(at: datetime) -> str:
    return at.date().isoformat()
