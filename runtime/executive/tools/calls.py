"""Tool calls in OpenAI's shape: put together from a stream, and written back into a prompt."""

import json
from collections.abc import Sequence

from nca.memory_store.storage.ids import new_id
from nca.memory_store.workspace.items import Call
from nca.runtime.models.chat import ChatMessage, Delta, Json
from nca.runtime.models.remote.wire import PROVIDER_FIELDS


class StreamedCalls:
    def __init__(self) -> None:
        self.whole: list[Json] = []
        self.provider_fields: Json = {}
        # The model's index for a call, and ours.
        self._places: dict[object, int] = {}

    def hear(self, delta: Delta) -> None:
        self.provider_fields |= delta.provider_fields
        for piece in delta.tool_calls:
            self.add(piece)

    def add(self, piece: Json) -> Json:
        """The piece as it should have come.

        Servers repeat a call's id and name, leave out the id, or give every call index 0.
        """
        function = piece.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        place, id = self._places.get(piece["index"]), piece.get("id")
        own = _providers(piece)
        if place is None or (id and name and id != self.whole[place]["id"]):
            place = self._places[piece["index"]] = len(self.whole)
            self.whole.append(as_sent(Call(tool=name, arguments=arguments), id) | own)
            opened = self.whole[place]
            return opened | {"index": place, "function": dict(opened["function"])}
        self.whole[place] |= own
        known = self.whole[place]["function"]
        more = {"arguments": arguments} | ({"name": name} if name and name != known["name"] else {})
        for part, text in more.items():
            known[part] += text
        return {"index": place, "function": more} | own

    def calls(self) -> list[Call]:
        return list(map(call_in, self.whole))

    def handed_on(self) -> Delta:
        return handed_on(self.whole).model_copy(update={"provider_fields": self.provider_fields})

    def one_by_one(self) -> list[ChatMessage | None]:
        """Each call as a message of its own, if the provider wants anything of it back."""
        fields = [self.provider_fields, *({} for _ in self.whole[1:])]
        return [
            ChatMessage(role="assistant", content="", tool_calls=(sent,), provider_fields=own)
            if own or _providers(sent)
            else None
            for sent, own in zip(self.whole, fields, strict=False)
        ]


def _providers(sent: Json) -> Json:
    return {field: sent[field] for field in PROVIDER_FIELDS if sent.get(field)}


def handed_on(calls: Sequence[Json]) -> Delta:
    return Delta(tool_calls=tuple(call | {"index": index} for index, call in enumerate(calls)))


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


def exchange(
    number: int, call: Call, result: str, original: ChatMessage | None = None
) -> tuple[ChatMessage, ChatMessage]:
    """`original` is the call as the model made it, whose id and provider fields go back."""
    asking = original or ChatMessage(role="assistant", content="")
    # Mistral's template takes only ids of nine letters and digits, and most servers only JSON.
    made = original.tool_calls[0] if original else {"id": f"call{number:05}"}
    readable = call if arguments_of(call) else call.model_copy(update={"arguments": "{}"})
    return (
        asking.model_copy(update={"tool_calls": (made | as_sent(readable, made["id"]),)}),
        ChatMessage(role="tool", content=result, tool_call_id=made["id"]),
    )
