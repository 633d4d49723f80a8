"""The records of a JSON document or of JSON Lines, one at a time."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain, count
from typing import Any, NamedTuple

import ijson

from nca.memory_store.errors import TooLargeError
from nca.memory_store.transfer.parsing.results import CUT, Broken
from nca.memory_store.transfer.parsing.text import (
    UNDECODABLE,
    check_size,
    is_undecoded,
    numbered_lines,
)

MAX_DEPTH = 100
# An object with a list under one of these keys stands for the records in that list.
WRAPPERS = ("results", "memories", "conversations", "messages")

_ESCAPES = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)", re.IGNORECASE)


class Value(NamedTuple):
    place: str
    value: Any


def is_lines(head: str) -> bool:
    """Whether the start of a file is JSON Lines, even if its first line is broken."""
    objects = [_is_object(line) for line in head.split("\n") if line.strip()]
    return any(objects) and (objects[0] or not _begins_a_document(head))


def is_document(head: str) -> bool:
    return bool(re.match(r'\s*(\[\s*([\[\]{"]|null|$)|\{)', head))


def read_lines(name: str, pieces: Iterator[str]) -> Iterator[Value | Broken]:
    for number, line in numbered_lines(name, pieces):
        place = f"{name}, line {number}"
        is_unfinished = not line.endswith("\n")
        # Files joined with `cat` keep their byte-order marks, and DOS ends one with Ctrl-Z.
        if not (line := line.strip().strip("\ufeff\x1a")):
            continue
        if is_undecoded(line):
            is_cut = is_unfinished and not line.endswith("}")
            yield Broken(place, CUT if is_cut else UNDECODABLE, is_cut)
            continue
        try:
            value = json.loads(line, strict=False)
        except RecursionError:
            raise _too_deep(place) from None
        except json.JSONDecodeError as error:
            is_cut = is_unfinished and line.startswith("{") and error.msg != "Extra data"
            problem = f"invalid JSON at column {error.colno} ({error.msg})"
            yield Broken(place, f"{CUT}: {problem}" if is_cut else problem, is_cut)
        except ValueError:
            yield Broken(place, "a number is too long")
        else:
            if line.count("[") + line.count("{") > MAX_DEPTH:
                _check_depth(place, value)
            yield from _unwrapped(place, value)


def read_document(name: str, pieces: Iterator[str]) -> Iterator[Value | Broken]:
    """Nothing after a syntax error can be trusted, so reading ends there."""
    parser = _Parser(name, pieces)
    try:
        yield from parser.records()
    except UnicodeError:
        yield Broken(parser.place, f"{UNDECODABLE}. The rest was not read", is_cut=True)
    except (ijson.JSONError, ArithmeticError, SystemError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        problem = f"invalid JSON ({cause}). The rest was not read"
        yield Broken(parser.place, CUT if parser.is_at_end else problem, is_cut=True)


class _Parser:
    """ijson's events, fed a line at a time so that the place of an error is known."""

    def __init__(self, name: str, pieces: Iterator[str]) -> None:
        self._name = name
        self.is_at_end = False
        self._line = 1
        self._record_size = 0
        self._numbers = count(1)
        self._events = self._parse(pieces)

    @property
    def place(self) -> str:
        return f"{self._name}, line {self._line}"

    def records(self) -> Iterator[Value]:
        for event, value in self._events:
            if event == "start_array":
                yield from self._items()
            elif event == "start_map":
                yield from self._top_object()
            else:
                yield Value(self._next_place(), value)

    def _top_object(self) -> Iterator[Value]:
        fields, wrapper = {}, False
        while (key := next(self._events))[0] != "end_map":
            event, value = next(self._events)
            if key[1] in WRAPPERS and event == "start_array":
                wrapper = True
                yield from self._items()
            else:
                fields[key[1]] = self._build(event, value)
        if not wrapper:
            yield Value(self._next_place(), fields)

    def _items(self) -> Iterator[Value]:
        while (first := next(self._events))[0] != "end_array":
            yield Value(self._next_place(), self._build(*first))

    def _next_place(self) -> str:
        self._record_size = 0
        return f"{self._name}, record {next(self._numbers)} (line {self._line})"

    def _build(self, event: str, value: Any) -> Any:
        builder, depth = ijson.ObjectBuilder(), 0
        while True:
            builder.event(event, float(value) if isinstance(value, Decimal) else value)
            depth += event.startswith("start_") - event.startswith("end_")
            if depth > MAX_DEPTH:
                raise _too_deep(self.place)
            if not depth:
                return builder.value
            event, value = next(self._events)

    def _parse(self, pieces: Iterator[str]) -> Iterator[tuple[str, Any]]:
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events, multiple_values=True)
        held: list[str] = []
        for piece in self._with_last_newline(pieces):
            self._record_size += len(piece)
            check_size(self.place, self._record_size)
            # Sent up to a quote or a line's end, which no escape sequence straddles.
            cut = len(piece) if piece.endswith("\n") else piece.rfind('"') + 1
            if cut:
                try:
                    parser.send(_encoded("".join([*held, piece[:cut]])))
                except ijson.JSONError:
                    yield from events  # the records before the error are good
                    raise
                yield from events
                held.clear()
                events.clear()
            held.append(piece[cut:])
            self._line += piece.endswith("\n")
        self._line -= 1
        parser.close()

    def _with_last_newline(self, pieces: Iterator[str]) -> Iterator[str]:
        yield from pieces
        self.is_at_end = True
        yield "\n"


def _encoded(text: str) -> bytes:
    """ijson's parser mangles or refuses half a surrogate pair, which real exports hold."""
    if "\\ud" in text or "\\uD" in text:
        text = _ESCAPES.sub(lambda match: "\ufffd" if match[1] else match[0], text)
    return text.encode()


def _is_object(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(line, strict=False), dict)
    return False


def _begins_a_document(head: str) -> bool:
    try:
        ijson.basic_parse_coro(ijson.sendable_list()).send(_encoded(head))
    except (ijson.JSONError, ValueError, ArithmeticError, SystemError):
        return False
    return True


def _unwrapped(place: str, value: Any) -> Iterator[Value]:
    inside = [value.get(key) for key in WRAPPERS] if isinstance(value, dict) else [value]
    if not (lists := [items for items in inside if isinstance(items, list)]):
        yield Value(place, value)
    for number, item in enumerate(chain.from_iterable(lists), 1):
        yield Value(f"{place}, record {number}", item)


def _check_depth(place: str, value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
    if level:
        raise _too_deep(place)


def _too_deep(place: str) -> TooLargeError:
    return TooLargeError(f"{place}: the JSON is nested past the limit of {MAX_DEPTH} levels.")
