"""Writes the reference pages that come from the code.

Usage: python docs/reference/generate.py [FOLDER]
"""

import asyncio
import inspect
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

import typer
from fastapi import FastAPI
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from nca import memory_store, runtime
from nca.memory_store.knowledge.facts.records import Fact
from nca.memory_store.knowledge.insights import Insight
from nca.runtime.cli.app import build_app
from nca.runtime.configuration import SHORT_NAMES
from nca.runtime.gateway.app import ROUTES
from nca.runtime.gateway.mcp_tools import memory_tools
from nca.runtime.loop.records import Inspection, Turn
from nca.runtime.settings import Settings

Json = dict[str, Any]

NOTICE = "<!-- Written by generate.py. Change the code, and run that. -->"
SHARED_OPTIONS = ("--data-dir", "--config", "--user", "--address")
RETURNED_RECORDS = (Fact, Insight, Turn, Inspection)


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def commands() -> Iterator[str]:
    root = typer.main.get_command(build_app())
    shared = [one for one in root.commands["chat"].params if one.opts[0] in SHARED_OPTIONS]
    yield "# Commands"
    yield "`nca --version` shows the version. Many commands share these options:"
    yield _options(shared, typer.Context(root))
    for name, command in sorted(root.commands.items()):
        yield from _command(f"nca {name}", command, {one.help for one in shared})


def _command(name: str, command: Any, shared_help: set[str]) -> Iterator[str]:
    yield f"## {name}"
    yield command.help
    if own := [one for one in command.params if one.help not in shared_help]:
        yield _options(own, typer.Context(command))
    if shared := [one.opts[0] for one in command.params if one.help in shared_help]:
        yield f"Also {listed(shared)}."
    for child, subcommand in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {child}", subcommand, shared_help)


def _options(options: Iterable[Any], context: typer.Context) -> str:
    records = (option.get_help_record(context) for option in options)
    return table(("Argument", "Meaning"), ((f"`{usage}`", help) for usage, help in records))


def settings() -> Iterator[str]:
    yield "# Settings"
    yield (
        "Each goes in a [settings file](../start.md#settings), or in a variable: `NCA_DATA_DIR` "
        "sets `data_dir`, and `NCA_GATEWAY__MAX_TURNS` sets `max_turns` under `gateway`. A profile "
        "may change the defaults. In Python, `MemorySettings` takes those under `memory`."
    )
    yield table(("Variable", "Short for"), ((f"`{a}`", f"`{b}`") for a, b in SHORT_NAMES.items()))
    yield from _section("", Settings, None, {})


def _section(
    path: str, kind: type[BaseModel], values: BaseModel | None, seen: dict[object, str]
) -> Iterator[str]:
    """`values` holds the defaults, where the section above gives its own."""
    rows, children = [], []
    for name, field in kind.model_fields.items():
        default = getattr(values, name, None if field.default_factory else field.default)
        parts = (field.annotation, *get_args(field.annotation))
        inner = next((p for p in parts if inspect.isclass(p) and issubclass(p, BaseModel)), None)
        if inner:
            suffix = ".NAME" if get_origin(field.annotation) is dict else ""
            given = default if isinstance(default, BaseModel) else None
            children.append((f"{path}.{name}{suffix}".lstrip("."), inner, given))
        else:
            shown = "" if default is None else f"`{json.dumps(to_jsonable_python(default))}`"
            rows.append((f"`{name}`", shown, field.description or ""))
    yield f"## {path or 'Top level'}"
    if (same := seen.setdefault((kind, *rows), path)) != path:
        yield f"The same settings as [{same}](#{same.replace('.', '')})."
        return
    yield inspect.getdoc(kind) or ""
    yield table(("Setting", "Default", "Meaning"), rows)
    for child in children:
        yield from _section(*child, seen)


def routes() -> Iterator[str]:
    app = FastAPI()
    for module in ROUTES:
        app.include_router(module.router)
    document = app.openapi()
    yield "# Routes and MCP tools"
    yield (
        "A running gateway has every type and limit at `/docs` and `/openapi.json`. "
        "[Gateway behaviour](gateway.md) covers errors, headers and chat requests. "
        "A `?` marks what may be absent."
    )
    yield table(
        ("Route", "Does", "Query and headers", "Body", "Reply"),
        (
            (f"`{method.upper()} {path}`", *_operation(operation))
            for path, methods in sorted(document["paths"].items())
            for method, operation in methods.items()
        ),
    )
    yield "## Objects"
    objects = document["components"]["schemas"].items()
    yield table(
        ("Object", "Fields"),
        ((name, _fields(one)) for name, one in objects if not name.endswith("ValidationError")),
    )
    yield "## MCP tools"
    yield "`nca mcp` and `POST /mcp` offer these. `recall` and `list` shorten a long memory."
    tools = asyncio.run(memory_tools(lambda _: NotImplemented).list_tools())
    yield table(
        ("Tool", "Does", "Arguments", "Result"),
        (
            (
                f"`{one.name}`",
                one.description,
                _fields(one.input_schema),
                _fields(one.output_schema),
            )
            for one in tools
        ),
    )
    objects = {k: v for one in tools for k, v in (one.output_schema or {}).get("$defs", {}).items()}
    yield table(("Object", "Fields"), ((name, _fields(one)) for name, one in objects.items()))


def _operation(operation: Json) -> tuple[str, ...]:
    query = (one for one in operation.get("parameters", ()) if one["in"] != "path")
    reply = next(one for status, one in operation["responses"].items() if status.startswith("2"))
    return (
        operation["description"],
        listed(one["name"] + "?" * (not one.get("required")) for one in query),
        _content(operation.get("requestBody", {})),
        _content(reply),
    )


def _content(body: Json) -> str:
    kinds = body.get("content", {}).items()
    return " or ".join(_named(one) or f"`{media}`" for media, one in kinds)


def _named(schema: Json) -> str:
    """The objects that a schema refers to."""
    return " or ".join(dict.fromkeys(re.findall(r'"#/[^"]*/([^"/]+)"', json.dumps(schema))))


def _fields(schema: Json | None) -> str:
    if schema is None:
        return "text"
    return ", ".join(
        f"`{name}{'?' * (name not in schema.get('required', ()))}`"
        + (f" ({named})" if (named := _named(field)) else "")
        for name, field in schema.get("properties", {}).items()
    )


def python() -> Iterator[str]:
    yield "# Python"
    yield "[Building it into an agent](../agents.md) is the guide. The package ships its types."
    for package in (memory_store, runtime):
        yield f"## {package.__name__}"
        public = [getattr(package, name) for name in package.__all__]
        for one in sorted(public, key=lambda one: not hasattr(one, "__enter__")):
            yield from _public(one)
    yield "## Other records that they return"
    for record in RETURNED_RECORDS:
        yield from _public(record)


def _public(one: Any) -> Iterator[str]:
    yield f"### {one.__name__}"
    if inspect.isfunction(one):
        yield _signature(one)
    yield inspect.cleandoc(one.__doc__ or "")
    if inspect.isclass(one) and issubclass(one, BaseModel):
        yield f"Fields: {listed([*one.model_fields, *one.model_computed_fields])}."
    elif hasattr(one, "__enter__"):
        members = (getattr(one, name) for name in vars(one) if not name.startswith("_"))
        methods = filter(inspect.isroutine, members)
        yield table(("Method", "Does"), ((_signature(m), m.__doc__ or "") for m in methods))


def _signature(function: Any) -> str:
    signature = inspect.signature(function)
    untyped = [
        one.replace(annotation=one.empty)
        for name, one in signature.parameters.items()
        if name != "self"
    ]
    text = function.__name__ + str(signature.replace(parameters=untyped))
    text = re.sub(r"<function (\w+) at \w+>", r"\1", text)
    call, _, result = text.partition(" -> ")
    result = re.sub(r"\w+\.|'", "", result)
    return f"`{call} -> {result}`"


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    for page in (commands, settings, routes, python):
        text = "\n\n".join(filter(None, [NOTICE, *page()]))
        (folder / f"{page.__name__}.md").write_text(f"{text}\n", "utf-8")


if __name__ == "__main__":
    main()
