"""`nca keys`. A running gateway honours each change at once."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from nca.runtime.cli.options import DEFAULT_USER, AsJson, FolderOptions, with_options
from nca.runtime.cli.output import plain, print_records

if TYPE_CHECKING:
    from nca.memory_store.storage.keys import Key, Keys

app = typer.Typer(help="Make, list and revoke the gateway's keys.", no_args_is_help=True)


@app.command()
@with_options
def create(
    options: FolderOptions,
    user: Annotated[
        str | None, typer.Option(help="The one user whom it reaches.", show_default=DEFAULT_USER)
    ] = None,
    operator: Annotated[bool, typer.Option("--operator", help="It may name any user.")] = False,
    reads: Annotated[
        list[str] | None,
        typer.Option(help="Another memory that it may read as `shared`. Repeat it for more."),
    ] = None,
    name: Annotated[str, typer.Option(help="A note to know it by.")] = "",
) -> None:
    """Make a key and print it, this once."""
    from nca.memory_store.errors import InvalidInputError
    from nca.memory_store.records import encodable

    if operator and user is not None:
        raise InvalidInputError("A key is for one user or for an operator. Give only one of them.")
    if operator and reads:
        raise InvalidInputError("An operator's key reads every memory already. Leave out --reads.")
    if any(encodable(one) != one for one in (user or "", *(reads or ()))):
        raise InvalidInputError("--user or --reads is not valid UTF-8.")
    owner = None if operator else DEFAULT_USER if user is None else user
    key, secret = _keys(options).create(owner, encodable(name), reads or ())
    print(secret)
    print(f"Key {key.id} for {_holder(key)}. It will not be shown again.", file=sys.stderr)


@app.command("list")
@with_options
def list_keys(options: FolderOptions, as_json: AsJson = False) -> None:
    """Show each key's id, date and holder."""
    keys = _keys(options).all()
    if as_json:
        print_records("keys", keys)
        return
    for key in keys:
        note = plain(" ".join(key.name.split()))
        print(f"{key.id}  {key.created_at:%Y-%m-%d}  {_holder(key)}  {note}".rstrip())
    if not keys:
        print("There are no keys. Make one with `nca keys create`.", file=sys.stderr)


@app.command()
@with_options
def revoke(
    options: FolderOptions,
    key: Annotated[str, typer.Argument(help="An id from `nca keys list`, or the key itself.")],
) -> None:
    """End a key for good."""
    revoked = _keys(options).revoke(key)
    print(f"Revoked key {revoked.id} of {_holder(revoked)}.")


def _keys(options: FolderOptions) -> "Keys":
    from nca.memory_store.storage.keys import Keys

    return Keys(options.settings.data_dir)


def _holder(key: "Key") -> str:
    reads = f", who also reads {', '.join(map(repr, key.reads))}" if key.reads else ""
    return "an operator" if key.user is None else f"user {key.user!r}{reads}"
