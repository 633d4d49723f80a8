"""What `remember` takes: text, a `Message`, or messages as OpenAI's protocol has them."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from nca.memory_store.errors import InvalidInputError, TooLargeError, explain
from nca.memory_store.metadata import Filter
from nca.memory_store.records import Message

Said = str | Mapping[str, Any] | BaseModel

# They are the program's words, and nobody's memory.
_PROMPT_ROLES = ("system", "developer")
# Fields that only a message in OpenAI's protocol has.
_OPENAI_FIELDS = frozenset(
    {"content", "name", "type", "status", "refusal", "annotations", "audio", "function_call"}
    | {"tool_calls", "tool_call_id", "reasoning", "reasoning_content", "cache_control"}
)
_SHAPES = 'Give text, or messages such as [{"role": "user", "content": "Hello."}].'


def checked_messages(
    given: Said | Iterable[Said], metadata: Filter | None = None, conversation: str | None = None
) -> list[Message]:
    """Less those with no words to keep. A message's own metadata and conversation come first."""
    if isinstance(given, str | Mapping | BaseModel):
        given = [given]
    if not isinstance(given, Iterable) or not isinstance(metadata or {}, Mapping):
        raise InvalidInputError(f"{_SHAPES} Metadata is an object.")
    common = {} if conversation is None else {"conversation": conversation}
    messages = []
    for number, said in enumerate(given, start=1):
        if isinstance(said, Message) and not (metadata or common):
            messages.append(said)
        elif fields := _fields(said):
            if metadata and isinstance(own := fields.get("metadata") or {}, Mapping):
                fields["metadata"] = {**metadata, **own}
            messages.append(_validated(common | fields, number))
    return messages


def all_have_ids(messages: object, **_: object) -> bool:
    """Whether storing them a second time is sure to store nothing."""
    return isinstance(messages, list) and all(
        isinstance(message, Message) and message.id for message in messages
    )


def from_openai(message: Mapping[str, Any]) -> dict[str, Any] | None:
    """The fields of a `Message`. None for a system prompt, a bare tool call or a lone image."""
    if message.get("role") in _PROMPT_ROLES:
        return None
    if "text" in message or not message.keys() & _OPENAI_FIELDS:
        return dict(message)
    if not (text := _words(message.get("content"))).strip():
        return None
    ours = {
        key: value
        for key, value in message.items()
        if key in Message.model_fields and value is not None
    }
    if ours.get("role") == "function":
        ours["role"] = "tool"
    return {"text": text, "speaker": message.get("name") or None} | ours


def _fields(said: object) -> dict[str, Any] | None:
    if isinstance(said, str):
        return {"text": said}
    if isinstance(said, Message):
        return said.model_dump(include=set(Message.model_fields), exclude_unset=True)
    # An SDK's reply, such as `completion.choices[0].message`.
    if isinstance(said, BaseModel) and hasattr(said, "role"):
        return from_openai(said.model_dump(exclude_none=True))
    if isinstance(said, Mapping):
        return from_openai(said)
    raise InvalidInputError(_SHAPES)


def _words(content: object) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list | tuple):
        raise InvalidInputError("A message's `content` must be text, or a list of parts.")
    texts = (part.get("text") if isinstance(part, Mapping) else part for part in content)
    return "\n".join(text for text in texts if isinstance(text, str))


def _validated(fields: Mapping[str, Any], number: int) -> Message:
    try:
        return Message.model_validate(fields)
    except ValidationError as error:
        causes = (problem.get("ctx", {}).get("error") for problem in error.errors())
        is_large = any(isinstance(cause, TooLargeError) for cause in causes)
        kind = TooLargeError if is_large else InvalidInputError
        raise kind(f"Message {number}: {explain(error)}") from None
