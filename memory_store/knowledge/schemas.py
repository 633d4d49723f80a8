"""JSON schemas as providers take them, and answers brought back within them."""

from collections.abc import Callable
from typing import Any

Schema = dict[str, Any]

_REMARKS = ("default", "title", "description")
# What OpenAI's, Anthropic's, Gemini's and Mistral's strict modes all accept.
_PORTABLE = ("type", "properties", "required", "additionalProperties", "items", "enum", "anyOf")


def strict(schema: Schema, definitions: Schema | None = None) -> Schema:
    """With every field required, no other allowed and no `$ref`. It must not be recursive."""
    definitions = schema.get("$defs", definitions or {})
    if "$ref" in schema:
        return strict(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    kept = {k: v for k, v in schema.items() if k not in (*_REMARKS, "$defs", "const")}
    if "const" in schema:
        kept["enum"] = [schema["const"]]
    if "properties" in schema:
        kept |= {"required": list(schema["properties"]), "additionalProperties": False}
    return kept | _inner(schema, lambda inner: strict(inner, definitions))


def portable(schema: Schema) -> Schema:
    """A strict schema less its bounds, any one of which some provider refuses."""
    return {k: v for k, v in schema.items() if k in _PORTABLE} | _inner(schema, portable)


def conformed(value: Any, schema: Schema) -> Any:
    """As a server that held the model to the whole strict schema would have had it."""
    for option in schema.get("anyOf", ()):
        value = conformed(value, option)
    if isinstance(value, dict) and (fields := schema.get("properties")):
        return {name: conformed(value[name], fields[name]) for name in value if name in fields}
    if isinstance(value, list) and "items" in schema:
        return [conformed(item, schema["items"]) for item in value[: schema.get("maxItems")]]
    if isinstance(value, str):
        # Claude may change an option's capitals.
        options = {str(option).casefold(): option for option in schema.get("enum", ())}
        return options.get(value.casefold(), value[: schema.get("maxLength")])
    return value


def _inner(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    changed: Schema = {}
    if "properties" in schema:
        changed["properties"] = {k: change(v) for k, v in schema["properties"].items()}
    if "items" in schema:
        changed["items"] = change(schema["items"])
    if "anyOf" in schema:
        changed["anyOf"] = list(map(change, schema["anyOf"]))
    return changed
