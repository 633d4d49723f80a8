"""The history that a `previous_response_id` stands for.

The gateway keeps the copy that a chat client would keep, and only in RAM: it holds system messages,
tool results and private chats, none of which may be stored. Where that copy is gone, as after a
restart, the words of a stored turn are read back from the log.
"""

from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

from nca.memory_store.errors import NotFoundError
from nca.memory_store.memory import Memory
from nca.memory_store.storage.ids import new_id
from nca.runtime.gateway.errors import RefusedError
from nca.runtime.models import fast_json
from nca.runtime.models.chat import Json

MOST_CHARACTERS = 64_000_000
MOST_TURNS_READ_BACK = 200


class _Copy(NamedTuple):
    messages: tuple[Json, ...]
    characters: int


def response_id(turn: str | None) -> str:
    """One turn has a response for each round of tool calls, and for each new try."""
    return f"resp_{new_id()}_{turn}" if turn else f"resp_{new_id()}"


class EarlierResponses:
    def __init__(self) -> None:
        self._copies: OrderedDict[tuple[str, str], _Copy] = OrderedDict()
        self._characters = 0

    def keep(self, user: str, id: str, messages: Sequence[Json]) -> None:
        self._copies[user, id] = copy = _Copy(tuple(messages), len(fast_json.dumps(messages)))
        self._characters += copy.characters
        while self._characters > MOST_CHARACTERS:
            self._characters -= self._copies.popitem(last=False)[1].characters

    async def history(self, user: str, id: str, memory: Memory) -> list[Json]:
        copy, turn = self._copies.get((user, id)), "".join(id.split("_", 2)[2:])
        try:
            # Even with a copy at hand, so that none outlives a forgotten conversation.
            limit = 0 if copy else MOST_TURNS_READ_BACK
            said = await memory.histories.up_to(turn, limit) if turn else None
        except NotFoundError:
            copy = said = None
        if copy:
            return list(copy.messages)
        if said is None:
            problem = f"This user has no response {id!r}. Send the history in `input` instead."
            raise RefusedError(
                400, "previous_response_not_found", problem, param="previous_response_id"
            )
        return [{"role": message.role, "content": message.text} for message in said]


def check_results_answer_calls(messages: Sequence[Json]) -> None:
    """The chat route drops a result whose call was trimmed away. The newest must not go so."""
    called = [call["id"] for message in messages for call in message.get("tool_calls", ())]
    if messages and messages[-1]["role"] == "tool" and messages[-1]["tool_call_id"] not in called:
        problem = (
            f"No function call has the id {messages[-1]['tool_call_id']!r}. Calls are not kept "
            "over a restart: send the `function_call` before its output in `input`."
        )
        raise RefusedError(400, "invalid_input", problem, param="input")
