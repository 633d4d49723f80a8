"""A scripted chat model on a real HTTP port, for tests and benchmarks."""

import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from nca.runtime.models.chat import Json

# From a request's body to its reply: text, or a stream of text and raw deltas. A script that
# raises `ScriptedRefusalError` answers with an HTTP error; any other error cuts the connection.
Script = Callable[[Json], str | Iterable[str | Json]]


class ScriptedRefusalError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def schema_name(body: Json) -> str | None:
    """`cognition` for a deep turn, a prompt's name for background work, None for plain speech."""
    name: str | None = body.get("response_format", {}).get("json_schema", {}).get("name")
    return name


def agreeable(body: Json) -> str:
    """Gives every call a short answer of the shape it asks for."""
    if schema_name(body) is None:
        return "Noted, thank you."
    schema = body["response_format"]["json_schema"]["schema"]
    answer = _least(schema)
    return json.dumps(answer | ({"speech": "Noted, thank you."} if "speech" in answer else {}))


def _least(field: Json) -> Any:
    if "enum" in field:
        return field["enum"][0]
    if "anyOf" in field:
        return _least(field["anyOf"][-1])
    if field.get("type", "object") == "object":
        return {name: _least(inner) for name, inner in field.get("properties", {}).items()}
    empty = {"string": "", "array": [], "boolean": False, "null": None}
    return empty.get(field["type"], field.get("minimum", 0))


class ScriptedModel(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, script: Script = agreeable, *, window: int = 32_768, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.script = script
        self.window = window
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """A cut connection is part of many scripts."""


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self._send_json(200, {"data": [{"id": "scripted", "max_model_len": self.server.window}]})

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            reply = self.server.script(body)
        except ScriptedRefusalError as refusal:
            self._send_json(refusal.status, {"error": {"message": str(refusal)}})
            return
        if isinstance(reply, str) and not body.get("stream"):
            self._send_json(200, _completion(reply))
            return
        self._send_head(200, "text/event-stream")
        pieces = re.findall(r"\s*\S+|\s+", reply) if isinstance(reply, str) else reply
        for chunk in _chunks(pieces, body):
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_: object) -> None:
        pass

    def _send_head(self, status: int, content_type: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        # A script's refusal is meant to be heard.
        self.send_header("X-Should-Retry", "false")
        self.end_headers()

    def _send_json(self, status: int, body: Json) -> None:
        self._send_head(status, "application/json")
        self.wfile.write(json.dumps(body).encode())


def _completion(reply: str) -> Json:
    message = {"role": "assistant", "content": reply}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    about = {"id": "scripted", "object": "chat.completion", "created": 0, "model": "scripted"}
    return {**about, "choices": choices}


def _chunks(pieces: Iterable[str | Json], body: Json) -> Iterator[Json]:
    finish_reason, written = "stop", 0
    for piece in pieces:
        delta = {"content": piece} if isinstance(piece, str) else piece
        finish_reason = "tool_calls" if "tool_calls" in delta else finish_reason
        written += 1
        yield {"choices": [{"index": 0, "delta": delta}]}
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]}
    read = sum(len(str(message["content"]).split()) for message in body["messages"])
    yield {"choices": [], "usage": {"prompt_tokens": read, "completion_tokens": written}}
