"""How calls are shown to a user who is asked to confirm them."""

from collections.abc import Sequence

from nca.configs import wording
from nca.memory_store.text.excerpts import clipped, one_line
from nca.memory_store.workspace.items import Call, Halt

# More than a model writes, since the user must see all that they confirm.
SHOWN_CHARACTERS = 100_000


def shown(calls: Sequence[Call], characters: int = SHOWN_CHARACTERS) -> str:
    return "; ".join(one_line(f"{c.tool} {clipped(c.arguments, characters)}") for c in calls)


def stopped(calls: Sequence[Call], reasons: Sequence[str], conflict: int) -> str:
    listed = shown(calls).replace("`", "'")
    return wording("tools", "halted", calls=listed, reasons="; ".join(reasons), conflict=conflict)


def explained(halt: Halt) -> str:
    return stopped(halt.calls, halt.reasons, halt.conflict)
