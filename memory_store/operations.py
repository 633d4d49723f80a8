"""Operations: the methods of a store that may be called by name, from another process.

`@operation` marks a method. `operations_of` lists the marked methods of a class, and of the groups
that it declares as attributes, under names such as `recall` and `turns.close`. A caller needs
neither the list nor the code behind it: see `memory.py`.
"""

import inspect
from collections import ChainMap
from collections.abc import Callable, Coroutine
from operator import attrgetter
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypeVar, overload

from nca.memory_store.errors import InvalidInputError

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")
R_co = TypeVar("R_co", covariant=True)
S_contra = TypeVar("S_contra", contravariant=True)

# Whether a call may be sent again when the process that had it died, perhaps after committing it.
# A function decides from the call's arguments. Callers import it, so it lives in a light module.
Repeatable = bool | Callable[..., bool]


class Awaited:
    """For type checkers: `class AwaitedTurns(Turns, Awaited)` is `Turns` with awaited results."""


class Operation(Protocol[S_contra, P, R_co]):
    """How type checkers see a marked method. At run time it is the plain function."""

    def __call__(self, owner: S_contra, /, *args: P.args, **kwargs: P.kwargs) -> R_co: ...

    @overload
    def __get__(self, instance: None, owner: type, /) -> Self: ...

    @overload
    def __get__(
        self, instance: Awaited, owner: type, /
    ) -> Callable[P, Coroutine[Any, Any, R_co]]: ...

    @overload
    def __get__(self, instance: object, owner: type, /) -> Callable[P, R_co]: ...


class _Marker(Protocol):
    def __call__(self, method: Callable[Concatenate[S, P], R], /) -> Operation[S, P, R]: ...


@overload
def operation(method: Callable[Concatenate[S, P], R], /) -> Operation[S, P, R]: ...


@overload
def operation(*, repeatable: Repeatable) -> _Marker: ...


def operation(method: Any = None, /, *, repeatable: Repeatable = False) -> Any:
    """`repeatable` is for a method that only reads, or that does nothing the second time."""

    def mark(method: Any) -> Any:
        method.repeatable = repeatable
        return method

    return mark(method) if method else mark


def operations_of(owner: type) -> dict[str, Repeatable]:
    found = {
        name: member.repeatable
        for name, member in inspect.getmembers(owner, inspect.isfunction)
        if hasattr(member, "repeatable")
    }
    declared = ChainMap(*map(inspect.get_annotations, owner.__mro__))
    for group, kind in declared.items():
        if isinstance(kind, type) and not group.startswith("_"):
            found |= {f"{group}.{name}": one for name, one in operations_of(kind).items()}
    return found


class OperationTable:
    """The operations of one class. No other name is ever looked up on it."""

    def __init__(self, owner: type) -> None:
        self.repeatable = operations_of(owner)
        self._methods = {name: attrgetter(name) for name in self.repeatable}

    def check(self, name: str) -> None:
        if name not in self._methods:
            raise InvalidInputError(
                f"A memory has no operation {name!r}. Is another release of NCA running?"
            )

    def method(self, target: object, name: str) -> Callable[..., Any]:
        self.check(name)
        method: Callable[..., Any] = self._methods[name](target)
        return method
