"""The items of a request's `input`, as chat messages."""

import base64
import json
from collections.abc import Sequence

from pydantic import TypeAdapter

from nca.runtime.gateway.chat.request import encodable_fields, unsupported
from nca.runtime.gateway.errors import RefusedError
from nca.runtime.models.chat import Json

# Marks the `encrypted_content` that is ours. Another provider's means nothing to our model.
_OURS = "nca."
# For the message, under "", and for each of its calls, under the call's id.
_PROVIDER_FIELDS = TypeAdapter(dict[str, Json])


def packed(fields: dict[str, Json]) -> str:
    """What a provider wants back with its calls, in the one field that clients return untouched."""
    return _OURS + base64.b64encode(json.dumps(fields).encode()).decode()


def as_messages(input: str | Sequence[Json]) -> list[Json]:
    if isinstance(input, str):
        return [{"role": "user", "content": input}]
    messages: list[Json] = []
    returned: dict[str, Json] = {}
    for index, item in enumerate(input):
        where = f"input.{index}"
        try:
            match item.get("type") or ("message" if "role" in item else "item_reference"):
                case "message":
                    messages.append(
                        {"role": item["role"], "content": _content(item["content"], where)}
                    )
                case "function_call":
                    _add_call(messages, item, returned)
                case "function_call_output":
                    messages.append(_result(item, where))
                case "reasoning":
                    returned = _unpacked(item.get("encrypted_content") or "")
                case kind:
                    problem = f"NCA cannot read an item of type {kind!r}. Send messages in full."
                    raise RefusedError(400, "unsupported_parameter", problem, param=where)
        except KeyError as missing:
            raise RefusedError(
                400, "invalid_input", f"{where} has no {missing}.", param=where
            ) from None
        except (TypeError, AttributeError, ValueError):
            raise RefusedError(
                400, "invalid_input", f"{where} is malformed.", param=where
            ) from None
    return messages


def _add_call(messages: list[Json], item: Json, returned: dict[str, Json]) -> None:
    """The calls of one reply are separate items, and one message."""
    if not (messages and messages[-1]["role"] == "assistant"):
        messages.append({"role": "assistant"})
    function = {"name": item["name"], "arguments": item.get("arguments") or ""}
    call = returned.get(item["call_id"], {}) | {"id": item["call_id"], "function": function}
    messages[-1] = returned.pop("", {}) | messages[-1]
    messages[-1].setdefault("tool_calls", []).append(call)


def _result(item: Json, where: str) -> Json:
    content = _content(item["output"], where)
    return {"role": "tool", "tool_call_id": item["call_id"], "content": content}


def _content(content: str | list[Json], where: str) -> str | list[Json]:
    return content if isinstance(content, str) else [_part(part, where) for part in content]


def _part(part: Json, where: str) -> Json:
    match part["type"]:
        case "input_text" | "output_text" | "text":
            return {"type": "text", "text": part["text"]}
        case "refusal":
            return {"type": "text", "text": part["refusal"]}
        case "input_image":
            detail = {"detail": part["detail"]} if part.get("detail") else {}
            return {"type": "image_url", "image_url": {"url": part["image_url"], **detail}}
        case "input_file":
            name = {"filename": part["filename"]} if part.get("filename") else {}
            return {"type": "file", "file": {"file_data": part["file_data"], **name}}
        case kind:
            raise unsupported(f"{where}.content.{kind}")


def _unpacked(content: str) -> dict[str, Json]:
    if not content.startswith(_OURS):
        return {}
    fields = json.loads(base64.b64decode(content.removeprefix(_OURS)))
    return _PROVIDER_FIELDS.validate_python(encodable_fields(fields))
