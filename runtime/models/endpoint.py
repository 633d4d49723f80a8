"""A chat model behind any OpenAI-compatible URL."""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import contextmanager
from urllib.parse import urljoin, urlsplit

import httpx2
import structlog

from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.runtime.models.chat import ChatRequest, Delta, Json, ModelCard
from nca.runtime.models.tokens import TokenCounter
from nca.runtime.models.wire import from_wire, to_wire
from nca.runtime.settings import ModelSettings

ASSUMED_WINDOW = 8192
CONNECT_SECONDS = 5
_WINDOW_FIELDS = ("max_model_len", "context_length", "context_window", "max_input_tokens", "n_ctx")
_BAD_REQUEST = (400, 413, 422)
# Such a server may state its window later, so none is assumed for it.
_NOT_NOW = (429, 502, 503, 504)

logger = structlog.get_logger()


class Endpoint:
    def __init__(self, url: str, settings: ModelSettings) -> None:
        parts = urlsplit(url)
        # People paste a bare host, the base URL or the full route.
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
        self._settings = settings
        self._tokens = TokenCounter(settings.tokenizer)
        self._card: ModelCard | None = None
        self._refused: set[str] = set()
        key = settings.api_key.get_secret_value() if settings.api_key else None
        local = parts.hostname in ("localhost", "127.0.0.1", "::1")
        self._http = httpx2.AsyncClient(
            base_url=parts._replace(path=path, query="").geturl(),
            params=parts.query,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx2.Timeout(settings.timeout_seconds, connect=CONNECT_SECONDS),
            # llama.cpp drops a connection just after a stream, as the next request is reusing it.
            limits=httpx2.Limits(
                max_connections=None, max_keepalive_connections=0 if local else 20
            ),
            trust_env=not local,
        )

    async def close(self) -> None:
        await self._http.aclose()

    async def card(self) -> ModelCard:
        self._card = self._card or await self.describe()
        return self._card

    async def count(self, texts: list[str]) -> list[int]:
        return self._tokens.count(texts)

    async def describe(self) -> ModelCard:
        """Ask the server now. One with no list of models will do if the model is named."""
        with self._explained():
            reply = await self._http.get("models")
            is_busy = reply.status_code in _NOT_NOW and not self._settings.window
            if is_busy or (reply.is_error and not self._settings.name):
                raise self._refusal(reply)
        listed = _listed_models(reply)
        name = self._settings.name or next(iter(listed), None)
        if name is None:
            raise UnavailableError(f"{self.url} lists no models. Name one with NCA_MODEL.")
        facts = listed.get(name, {})
        facts = (facts.get("meta") or {}) | facts
        stated = next((facts[f] for f in _WINDOW_FIELDS if isinstance(facts.get(f), int)), None)
        window = self._settings.window or stated or ASSUMED_WINDOW
        return ModelCard(name=name, window=window, embedded=False)

    async def stream(self, request: ChatRequest) -> AsyncGenerator[Delta]:
        base = {
            "model": (await self.card()).name,
            "messages": [to_wire(message) for message in request.messages],
            "stream": True,
        }
        refused = set(self._refused)
        while True:
            preferred = _acceptable(request.preferences, refused)
            body = preferred | request.options | base
            with self._explained():
                async with self._http.stream("POST", "chat/completions", json=body) as reply:
                    if reply.is_success:
                        self._learn(refused)
                        async for delta in self._deltas(reply):
                            yield delta
                        return
                    await reply.aread()
            if not (named := _objected_to(reply, preferred.keys() - request.options.keys())):
                raise self._refusal(reply, clients_fault=bool(request.options))
            refused |= named

    async def post(self, url: str, body: Json) -> Json:
        with self._explained():
            reply = await self._http.post(url, json=body)
            if reply.is_error:
                raise self._refusal(reply)
            return dict(reply.json())

    async def status_of(self, route: str, seconds: float) -> int | None:
        """The HTTP status of a route at the server's root, or None if there is no answer."""
        try:
            reply = await self._http.get(urljoin(self.url, route), timeout=seconds)
        except httpx2.HTTPError:
            return None
        return reply.status_code

    def _learn(self, refused: set[str]) -> None:
        """Only once a call has gone through without them, or one bad request would cost them."""
        if new := refused - self._refused:
            logger.warning("model_refused_fields", fields=sorted(new))
            self._refused |= new

    async def _deltas(self, reply: httpx2.Response) -> AsyncIterator[Delta]:
        if reply.headers.get("content-type", "").startswith("application/json"):
            yield self._delta(await reply.aread())
            return
        finished = False
        async for line in reply.aiter_lines():
            data = line.removeprefix("data:").strip()
            if data == "[DONE]":
                finished = True
            elif line.startswith("data:") and data:
                delta = self._delta(data)
                finished = finished or delta.finish_reason is not None
                if delta != Delta():
                    yield delta
        if not finished:
            raise UnavailableError(f"The model at {self.url} broke off before its reply was done.")

    def _delta(self, data: str | bytes) -> Delta:
        try:
            chunk = json.loads(data)
            if chunk.get("error"):
                raise UnavailableError(f"The model at {self.url} failed: {_reason(chunk)}")
            return from_wire(chunk)
        except (ValueError, AttributeError, TypeError, LookupError):
            raise UnavailableError(f"{self.url} does not answer in OpenAI's format.") from None

    def _refusal(self, reply: httpx2.Response, *, clients_fault: bool = False) -> Exception:
        if reply.status_code in (401, 403):
            return UnavailableError(
                f"The model at {self.url} refused our key ({reply.status_code}). "
                "Check NCA_MODEL_API_KEY."
            )
        try:
            reason = _reason(reply.json())
        except (ValueError, AttributeError):
            reason = reply.reason_phrase
        message = f"The model at {self.url} answered {reply.status_code}: {reason}"
        if clients_fault and reply.status_code in _BAD_REQUEST:
            return InvalidInputError(message)
        hint = " Check NCA_MODEL_URL and NCA_MODEL." if reply.status_code == 404 else ""
        return UnavailableError(message.rstrip(".") + "." + hint)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise UnavailableError(
                f"Cannot reach the model at {self.url} ({str(error) or 'timed out'}). "
                "Check that it is running, and NCA_MODEL_URL."
            ) from None
        except httpx2.TimeoutException:
            raise UnavailableError(
                f"The model at {self.url} timed out after {self._settings.timeout_seconds:g} s "
                "of silence. Raise NCA_MODEL_TIMEOUT if it is only slow."
            ) from None
        except httpx2.HTTPError as error:
            raise UnavailableError(
                f"Lost the connection to the model at {self.url} ({type(error).__name__})."
            ) from None


def _acceptable(preferences: Json, refused: set[str]) -> Json:
    wanted = {"stream_options": {"include_usage": True}} | preferences
    if "max_tokens" in refused and "max_tokens" in wanted:
        wanted["max_completion_tokens"] = wanted["max_tokens"]
    return {name: value for name, value in wanted.items() if name not in refused}


def _objected_to(reply: httpx2.Response, ours: set[str]) -> set[str]:
    """Servers differ in the fields they take, and name the one they will not."""
    complaint = reply.text.replace("json_schema", "response_format")
    if reply.status_code not in _BAD_REQUEST or "context" in complaint:
        return set()
    return {name for name in ours if name in complaint}


def _listed_models(reply: httpx2.Response) -> dict[str, Json]:
    try:
        return {model["id"]: model for model in reply.json()["data"]}
    except (ValueError, LookupError, TypeError):
        return {}


def _reason(body: Json) -> str:
    error = body.get("error") or body.get("detail") or body
    return str(error.get("message", error) if isinstance(error, dict) else error)[:300]
