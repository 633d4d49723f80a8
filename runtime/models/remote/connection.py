"""HTTP to a model server: its errors in the user's words, and when to try again."""

import asyncio
import random
import re
import ssl
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import httpx2
import structlog

from nca.memory_store.errors import UnavailableError
from nca.runtime.models import fast_json
from nca.runtime.models.chat import Json
from nca.runtime.settings import ModelSettings

CONNECT_SECONDS = 5
FIRST_PAUSE_SECONDS = 0.5
_BAD_REQUEST = (400, 413, 422)
# Gemini answers a wrong key with 400.
_BAD_KEY = re.compile(r"API key not valid|valid API key|API_KEY_INVALID")
_LOADING = re.compile(r"loading model|model is (?:currently )?loading", re.IGNORECASE)

logger = structlog.get_logger()


class UnreachableError(UnavailableError):
    """The server said nothing."""


class BadRequestError(UnavailableError):
    """The server will not take the request as it is. `response_text` is all that it said."""

    def __init__(self, message: str, response_text: str = "") -> None:
        super().__init__(message)
        self.response_text = response_text


class BusyError(UnavailableError):
    """The same request may succeed later, after `seconds` if the server said so."""

    def __init__(self, message: str, seconds: float | None = None) -> None:
        super().__init__(message)
        self.seconds = seconds


class Retries:
    """How often, and when, one call is sent again to a busy server."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._made = 0
        self._loaded_by = time.monotonic() + settings.load_seconds

    async def wait_out(self, error: BusyError) -> None:
        """Raises `error` if it is not worth another try."""
        if _LOADING.search(str(error)) and time.monotonic() < self._loaded_by:
            await asyncio.sleep(FIRST_PAUSE_SECONDS)
            return
        backoff = FIRST_PAUSE_SECONDS * 2**self._made * random.uniform(0.75, 1)
        pause = backoff if error.seconds is None else error.seconds
        if self._made >= self._settings.retries or pause > self._settings.timeout_seconds:
            raise error
        self._made += 1
        logger.warning("model_call_retried", seconds=round(pause, 1))
        await asyncio.sleep(pause)


class Connection:
    def __init__(self, url: str, settings: ModelSettings) -> None:
        parts = urlsplit(url)
        # People paste a bare host, the base URL or the full route.
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
        self._base = parts._replace(path=path, query="").geturl()
        self._settings = settings
        key = settings.api_key.get_secret_value() if settings.api_key else None
        headers = httpx2.Headers({"Authorization": f"Bearer {key}"} if key else {})
        headers.update({k: v.get_secret_value() for k, v in settings.extra_headers.items()})
        local = parts.hostname in ("localhost", "127.0.0.1", "::1")
        self._http = httpx2.AsyncClient(
            params=parts.query,
            headers=headers,
            # llama.cpp drops a connection just after a stream, as the next request is reusing it.
            limits=httpx2.Limits(
                max_connections=None, max_keepalive_connections=0 if local else 20
            ),
            trust_env=not local,
            # Loading the trusted certificates is slow, and plain HTTP has no use for them.
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if parts.scheme == "http" else True,
        )

    async def close(self) -> None:
        await self._http.aclose()

    @asynccontextmanager
    async def open(
        self, route: str, body: Json | None = None, *, seconds: float | None = None
    ) -> AsyncIterator[httpx2.Response]:
        """A successful reply, still unread, of which no silence may last `seconds`.

        A route that begins with a slash is one of the server's own, beside `/v1`.
        """
        seconds = seconds or self._settings.timeout_seconds
        method, content = ("GET", None) if body is None else ("POST", fast_json.dumps(body))
        headers = {"Content-Type": "application/json"} if content else {}
        timeout = httpx2.Timeout(seconds, connect=CONNECT_SECONDS)
        with self._explained(seconds):
            async with self._http.stream(
                method, self._address(route), content=content, headers=headers, timeout=timeout
            ) as reply:
                if not reply.is_success:
                    await reply.aread()
                    raise self._refusal(reply)
                yield reply

    async def json(
        self, route: str, body: Json | None = None, *, seconds: float | None = None
    ) -> Json:
        retries = Retries(self._settings)
        while True:
            try:
                async with self.open(route, body, seconds=seconds) as reply:
                    await reply.aread()
                return dict(reply.json())
            except BusyError as error:
                await retries.wait_out(error)
            except (ValueError, TypeError):
                raise self.format_error() from None

    async def optional_json(self, route: str) -> Json:
        """What a route says that only some servers have. Empty from the others."""
        with self._explained(self._settings.timeout_seconds), suppress(ValueError, TypeError):
            timeout = httpx2.Timeout(self._settings.timeout_seconds, connect=CONNECT_SECONDS)
            reply = await self._http.get(self._address(route), timeout=timeout)
            return dict(reply.json()) if reply.is_success else {}
        return {}

    async def status_of(self, route: str, seconds: float) -> int | None:
        """None if there is no answer."""
        try:
            return (await self._http.get(self._address(route), timeout=seconds)).status_code
        except httpx2.HTTPError:
            return None

    def format_error(self) -> UnavailableError:
        return UnavailableError(
            f"{self.url} does not answer in OpenAI's format. Check NCA_MODEL_URL."
        )

    def silence_error(self, seconds: float) -> UnreachableError:
        return UnreachableError(
            f"The model at {self.url} timed out after {seconds:g} s of silence. "
            "Raise NCA_MODEL_TIMEOUT if it is only slow."
        )

    def stream_error(self, chunk: Json) -> UnavailableError:
        """An error that came inside a stream, whose status was already sent."""
        message = f"The model at {self.url} failed: {_reason(chunk)}"
        code = chunk["error"].get("code") if isinstance(chunk["error"], dict) else None
        if code in _BAD_REQUEST:
            return BadRequestError(message, str(chunk["error"]))
        return BusyError(message) if _is_transient(code) else UnavailableError(message)

    def _address(self, route: str) -> str:
        is_own = route.startswith("/")
        return self._base.removesuffix("/v1") + route if is_own else f"{self._base}/{route}"

    def _refusal(self, reply: httpx2.Response) -> UnavailableError:
        status = reply.status_code
        if status == 401 or _BAD_KEY.search(reply.text):
            # The reason is left out, since some servers repeat a part of the key in it.
            return UnavailableError(
                f"The model at {self.url} refused our key ({status}). Check NCA_MODEL_API_KEY."
            )
        try:
            reason = _reason(reply.json())
        except (ValueError, AttributeError, LookupError):
            reason = reply.reason_phrase
        message = f"The model at {self.url} answered {status}: {reason.rstrip('.')}."
        if status in _BAD_REQUEST:
            return BadRequestError(message, reply.text)
        # OpenAI's and Anthropic's servers say when trying again is useless.
        if _is_transient(status) and reply.headers.get("x-should-retry") != "false":
            seconds = _retry_after(reply.headers.get("retry-after", ""))
            wait = f" It asks for a wait of {seconds:,.0f} s." if seconds else ""
            return BusyError(message + wait, seconds)
        hints = {403: " Check NCA_MODEL_API_KEY.", 404: " Check NCA_MODEL_URL and NCA_MODEL."}
        return UnavailableError(message + hints.get(status, ""))

    @contextmanager
    def _explained(self, seconds: float) -> Iterator[None]:
        try:
            yield
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise UnreachableError(
                f"Cannot reach the model at {self.url} ({str(error) or 'timed out'}). "
                "Check that it is running, and NCA_MODEL_URL."
            ) from None
        except httpx2.TimeoutException:
            raise self.silence_error(seconds) from None
        except httpx2.HTTPError as error:
            raise UnreachableError(
                f"Lost the connection to the model at {self.url} ({type(error).__name__})."
            ) from None


def _is_transient(status: object) -> bool:
    return isinstance(status, int) and (status in (408, 429) or (status >= 500 and status != 501))


def _retry_after(header: str) -> float | None:
    """It holds seconds, or a date."""
    with suppress(ValueError):
        return max(0, float(header))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(header).timestamp() - time.time())
    return None


def _reason(body: Any) -> str:
    # Gemini wraps its error in a list.
    body = body[0] if isinstance(body, list) else body
    error = body.get("error") or body.get("detail") or body
    return str(error.get("message", error) if isinstance(error, dict) else error)[:300]
