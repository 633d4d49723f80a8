"""Tool calls in OpenAI's shape: put together from a stream, and written back into a prompt."""

import json

from nca.memory_store.log import new_id
from nca.memory_store.working.items import Call
from nca.runtime.models.chat import ChatMessage, Json


class StreamedCalls:
    def __init__(self) -> None:
        self.whole: list[Json] = []
        # The model's index for a call, and ours.
        self._places: dict[object, int] = {}

    def add(self, piece: Json) -> Json:
        """The piece as it should have come.

        Servers repeat a call's id and name, leave out the id, or give every call index 0.
        """
        function = piece.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        place, id = self._places.get(piece["index"]), piece.get("id")
        if place is None or (id and name and id != self.whole[place]["id"]):
            place = self._places[piece["index"]] = len(self.whole)
            self.whole.append(as_sent(Call(tool=name, arguments=arguments), id))
            return as_sent(Call(tool=name, arguments=arguments), self.whole[place]["id"]) | {
                "index": place
            }
        known = self.whole[place]["function"]
        more = {"arguments": arguments} | ({"name": name} if name and name != known["name"] else {})
        for part, text in more.items():
            known[part] += text
        return {"index": place, "function": more}

    def calls(self) -> list[Call]:
        return list(map(call_in, self.whole))


def call_in(sent: Json) -> Call:
    return Call(tool=sent["function"]["name"], arguments=sent["function"]["arguments"])


def as_sent(call: Call, id: str | None = None) -> Json:
    function = {"name": call.tool, "arguments": call.arguments}
    return {"id": id or f"call_{new_id()}", "type": "function", "function": function}


def arguments_of(call: Call) -> Json | None:
    """None unless they are a JSON object."""
    try:
        arguments = json.loads(call.arguments.strip() or "{}")
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def is_same(one: Call, other: Call) -> bool:
    return one.tool == other.tool and arguments_of(one) == arguments_of(other)


def exchange(number: int, call: Call, result: str) -> tuple[ChatMessage, ChatMessage]:
    # Mistral's template takes only ids of nine letters and digits, and most servers only JSON.
    id = f"call{number:05}"
    readable = call if arguments_of(call) else call.model_copy(update={"arguments": "{}"})
    return (
        ChatMessage(role="assistant", content="", tool_calls=(as_sent(readable, id),)),
        ChatMessage(role="tool", content=result, tool_call_id=id),
    )
