"""Stand-ins for providers' servers. Each enforces the rules of the pages that it cites.

Behind every one is the same model. It calls the first tool that it is offered, fills in a
schema that it is shown, and otherwise says "Hello."
"""

import json
import re
import select
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from nca.eval.scripted import agreeable

KEY = "sk-right"
THINKING_TOKENS = 1500


class HttpError(Exception):
    def __init__(self, status, message, headers=None):
        self.status, self.message, self.headers = status, message, headers or {}


def said(**delta):
    return {"choices": [{"index": 0, "delta": delta}]}


def keywords(schema):
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    return set(schema).union(*map(keywords, [*inner, *filter(None, [schema.get("items")])]))


def schema_of(body):
    return body.get("response_format", {}).get("json_schema", {}).get("schema", {})


def calling(body):
    return [message for message in body["messages"] if message.get("tool_calls")]


class Provider(ThreadingHTTPServer):
    """`failures` are raised by the next calls, and `script` replaces the model's chunks."""

    base, model, facts, needs_key = "/v1", "", {}, True

    def __init__(self, model=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model or self.model
        self.url = f"http://127.0.0.1:{self.server_port}{self.base}"
        self.calls, self.headers, self.failures, self.script = [], [], [], None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """NCA hangs up on some replies."""

    def route(self, path, body, handler):
        if path == f"{self.base}/models":
            return {"data": [{"id": self.model} | self.facts]}
        if path != f"{self.base}/chat/completions":
            raise HttpError(404, "Not found")
        self.calls.append(body)
        self.headers.append(handler.headers)
        if self.failures:
            raise self.failures.pop(0)
        if body["model"] != self.model:
            raise HttpError(404, f"The model `{body['model']}` does not exist")
        self.check(body)
        return self.script(body) if self.script else self.chunks(body)

    def check_key(self, headers):
        if self.needs_key and headers["Authorization"] != f"Bearer {KEY}":
            raise HttpError(401, "Incorrect API key provided")

    def check(self, body):
        pass

    def error(self, error):
        return {"error": {"message": error.message}}

    def thinks(self, body):
        return False

    def thought(self):
        """The chunks that show its thinking."""
        return []

    def call(self, name):
        return {"index": 0, "id": "a1b2c3d4e", "function": {"name": name, "arguments": "{}"}}

    def text(self, words):
        return said(content=words)

    def schema(self, body):
        return schema_of(body)

    def chunks(self, body):
        limit = body.get("max_tokens") or body.get("max_completion_tokens") or 10**6
        spent = min(limit, THINKING_TOKENS) if self.thinks(body) else 0
        yield from self.thought() if spent else ()
        if spent == limit:
            reason = "length"
        elif "tools" in body and body["messages"][-1]["role"] != "tool":
            yield said(tool_calls=[self.call(body["tools"][0]["function"]["name"])])
            reason = "tool_calls"
        else:
            yield self.text(self.answer(body))
            reason = "stop"
        usage = {"prompt_tokens": 20, "completion_tokens": min(limit, spent + 5)}
        yield {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}

    def answer(self, body):
        shown = re.search(r'\{"[^\n]*\}$', body["messages"][0]["content"])
        if schema := self.schema(body) or (shown and json.loads(shown[0])):
            return agreeable({"response_format": {"json_schema": {"name": "x", "schema": schema}}})
        return "Hello."


class OpenAi(Provider):
    """Its list gives no window. A reasoning model counts hidden thinking against the limit.

    https://github.com/openai/openai-python/blob/main/src/openai/types/model.py
    https://github.com/openai/openai-python/blob/main/src/openai/types/chat/completion_create_params.py
    Tools and `reasoning_effort`: https://github.com/openai/openai-openapi/issues/541
    """

    model = "gpt-4.1"

    def thinks(self, body):
        return self.model != "gpt-4.1" and body.get("reasoning_effort") != "none"

    def check(self, body):
        if schema_of(body) and not _is_strict(schema_of(body)):
            raise HttpError(400, "Invalid schema for response_format")
        if self.model == "gpt-4.1":
            if "reasoning_effort" in body:
                raise HttpError(400, "Unrecognized request argument supplied: reasoning_effort")
        elif "max_tokens" in body:
            raise HttpError(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")
        elif self.model == "gpt-5" and body.get("reasoning_effort") == "none":
            raise HttpError(400, "Unsupported value: 'reasoning_effort' does not support 'none'.")
        elif self.thinks(body) and body.get("temperature", 1) != 1:
            raise HttpError(400, "Unsupported value: 'temperature' does not support 0.")
        elif self.thinks(body) and "tools" in body and self.model != "gpt-5":
            raise HttpError(400, "Function tools with reasoning_effort are not supported.")


def _is_strict(schema):
    fields = schema.get("properties", {})
    closed = schema.get("additionalProperties") is False and schema["required"] == list(fields)
    inner = [*fields.values(), *schema.get("anyOf", ()), *filter(None, [schema.get("items")])]
    return (closed or not fields) and all(map(_is_strict, inner))


class Anthropic(Provider):
    """Its OpenAI route ignores `response_format`: https://docs.anthropic.com/en/api/openai-sdk"""

    model = "claude-sonnet-4-5"

    def schema(self, body):
        return None


class Gemini(Provider):
    """A call's signature must come back, and errors come in a list.

    https://ai.google.dev/gemini-api/docs/openai
    https://discuss.ai.google.dev/t/109823, which quotes its page on thought signatures
    """

    base, model = "/v1beta/openai", "gemini-3.1-pro-preview"
    signed = {"google": {"thought_signature": "c2lnbmVk"}}

    def route(self, path, body, handler):
        if path == f"{self.base}/models":
            return {"data": [{"id": f"models/{self.model}"}]}
        return super().route(path, body, handler)

    def check_key(self, headers):
        if headers["Authorization"] != f"Bearer {KEY}":
            raise HttpError(400, "API key not valid. Please pass a valid API key.")

    def check(self, body):
        if body.get("reasoning_effort") == "none":
            raise HttpError(400, "Budget 0 is invalid. This model only works in thinking mode.")
        for message in calling(body):
            signature = message["tool_calls"][0].get("extra_content", {}).get("google", {})
            if signature.get("thought_signature") not in (
                "c2lnbmVk",
                "skip_thought_signature_validator",
            ):
                raise HttpError(400, "Function call is missing a thought_signature.")

    def error(self, error):
        return [{"error": {"code": error.status, "message": error.message}}]

    def thinks(self, body):
        return True

    def call(self, name):
        return super().call(name) | {"extra_content": self.signed}


class DeepSeek(Provider):
    """With tools, every reply's `reasoning_content` must come back. JSON is held to no schema.

    https://api-docs.deepseek.com/guides/thinking_mode
    https://api-docs.deepseek.com/guides/json_mode
    """

    model = "deepseek-v4-pro"

    def check(self, body):
        if schema_of(body):
            raise HttpError(400, "This response_format type is unavailable now")
        if "response_format" in body and "json" not in str(body["messages"]).lower():
            raise HttpError(400, "Prompt must contain the word 'json'")
        replies = [message for message in body["messages"] if message["role"] == "assistant"]
        if "tools" in body and not all("reasoning_content" in message for message in replies):
            raise HttpError(400, "The `reasoning_content` must be passed back to the API.")

    def thinks(self, body):
        return True

    def thought(self):
        return [said(reasoning_content="I should "), said(reasoning_content="look.")]


class Mistral(Provider):
    """Content is a list of thinking and text parts. Fields that it does not know are refused.

    https://docs.mistral.ai/inference/conversations/reasoning
    """

    model, facts = "magistral-medium-latest", {"max_context_length": 131_072}
    known = {"model", "messages", "stream", "max_tokens", "temperature", "response_format", "tools"}

    def check(self, body):
        fields = set(body).union(*body["messages"])
        if extra := fields - self.known - {"role", "content", "tool_calls", "tool_call_id"}:
            raise HttpError(422, [{"type": "extra_forbidden", "loc": ["body", f]} for f in extra])
        if any(len(one["id"]) != 9 for message in calling(body) for one in message["tool_calls"]):
            raise HttpError(400, "Tool call id must be a-z, A-Z, 0-9, with a length of 9.")

    def error(self, error):
        return {"object": "error", "message": error.message}

    def thinks(self, body):
        return True

    def thought(self):
        return [said(content=[{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}])]

    def text(self, words):
        return said(content=[{"type": "text", "text": words}])


class OpenRouter(Provider):
    """Comments keep its streams alive. Claude behind it wants its signed reasoning back.

    https://openrouter.ai/docs/api-reference/streaming
    https://openrouter.ai/docs/use-cases/reasoning-tokens
    https://platform.claude.com/docs/en/build-with-claude/structured-outputs/schema-rules
    """

    base, model, facts = "/api/v1", "anthropic/claude-sonnet-4.5", {"context_length": 1_000_000}
    block = {"type": "reasoning.text", "index": 0, "text": "I should look.", "signature": "c2ln"}

    def check(self, body):
        if bounds := keywords(schema_of(body)) & {"maxItems", "maxLength", "minimum", "maximum"}:
            raise HttpError(400, f"output_format.schema: {bounds.pop()} is not supported")
        if any(message.get("reasoning_details") != [self.block] for message in calling(body)):
            raise HttpError(400, "Invalid `signature` in `thinking` block")

    def thinks(self, body):
        return body.get("reasoning_effort") != "none"

    def thought(self):
        kind = {"type": "reasoning.text", "index": 0}
        yield ": OPENROUTER PROCESSING"
        for text in ("I should ", "look."):
            yield said(reasoning=text, reasoning_details=[kind | {"text": text}])
        yield said(reasoning_details=[kind | {"signature": "c2ln"}])


class Vllm(Provider):
    """The prompt and the limit must fit the window together. A template's switch ends thinking.

    https://github.com/vllm-project/vllm/blob/main/docs/features/reasoning_outputs.md
    """

    model, facts = "Qwen/Qwen3-14B", {"owned_by": "vllm", "max_model_len": 4096}

    def check(self, body):
        if len(str(body["messages"])) // 4 + body.get("max_tokens", 0) > 4096:
            raise HttpError(400, "This model's maximum context length is 4096 tokens.")

    def thinks(self, body):
        return body.get("chat_template_kwargs", {}).get("enable_thinking", True)

    def thought(self):
        return [said(content=piece) for piece in ("<th", "ink>Hm.", "</think>")]


class Ollama(Provider):
    """It loads a model when asked, unless the asker hangs up. Only `/api/ps` gives the window.

    https://github.com/ollama/ollama/blob/main/docs/context-length.mdx
    https://github.com/ollama/ollama/blob/main/server/routes.go
    """

    model, needs_key = "qwen3:14b", False

    def __init__(self, model=None):
        super().__init__(model)
        self.window, self.loaded, self.keeps_models = 4096, None, True
        self.is_loading, self.may_finish = threading.Event(), threading.Event()
        self.may_finish.set()

    def route(self, path, body, handler):
        if path == "/api/ps":
            model = {"name": self.model, "context_length": self.loaded}
            return {"models": [model] if self.loaded else []}
        if body and body["model"] == self.model and self.loaded != self.window:
            self.is_loading.set()
            self.may_finish.wait()
            if not select.select([handler.connection], [], [], 0)[0]:
                self.loaded = self.window
        if path == "/api/generate" and body["model"] == self.model:
            self.loaded = self.loaded if self.keeps_models or "keep_alive" in body else None
            return {"done": True, "done_reason": "load"}
        return super().route(path, body, handler)

    def thinks(self, body):
        return body.get("reasoning_effort") != "none"

    def thought(self):
        return [said(reasoning="Hm.")]


class LmStudio(Provider):
    """It loads a model on its first call, with a window smaller than the model's own.

    https://github.com/lmstudio-ai/docs/blob/main/1_developer/2_rest/endpoints.mdx
    """

    model, needs_key = "gemma-3-12b", False

    def route(self, path, body, handler):
        if path == "/api/v0/models":
            state = {"state": "loaded", "loaded_context_length": 16_384}
            model = {"id": self.model, "state": "not-loaded", "max_context_length": 131_072}
            return {"data": [model | (state if self.calls else {})]}
        if path == "/api/ps":
            return {"error": "Unexpected endpoint or method."}
        reply = super().route(path, body, handler)
        return {"choices": []} if body and not body.get("stream") else reply


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        try:
            self.server.check_key(self.headers)
            reply = self.server.route(self.path, json.loads(sent) if sent else None, self)
        except HttpError as error:
            self._send(error.status, self.server.error(error), error.headers)
        else:
            self._send(200, reply, {})

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass

    def _send(self, status, reply, headers):
        is_whole = isinstance(reply, dict) or status != 200
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if is_whole else "text/event-stream")
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if is_whole:
            self.wfile.write(json.dumps(reply).encode())
            return
        for chunk in reply:
            line = chunk if isinstance(chunk, str) else f"data: {json.dumps(chunk)}"
            self.wfile.write(f"{line}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")
