"""A careful client: it sends each request again, at the other gateway, until it is acknowledged."""

import asyncio
import time
from itertools import count, cycle
from typing import Any

import httpx2

from nca.eval.bench.chaos.audit import Violation, Wrong
from nca.eval.bench.chaos.tally import Span, Tally
from nca.memory_store.errors import UnavailableError

# A request that has had no answer for so long counts as hung.
HUNG_SECONDS = 60
RETRY_SECONDS = 0.5
# A turn that a dead gateway still holds, too many turns at once, and a part that is down.
WORTH_RETRYING = (409, 429, 503)
MOST_ERRORS = 5


class Client:
    def __init__(self, user: str, gateways: list[httpx2.AsyncClient], tally: Tally) -> None:
        self.shard = 0
        self._user = user
        self._gateways = cycle(gateways)
        self._tally = tally

    async def send(
        self, method: str, path: str, *, work: str = "", erases: bool = False, **options: Any
    ) -> httpx2.Response:
        """`work` is the name that it is counted under.

        If it `erases`, a repeat that finds nothing there says that an earlier attempt did it.
        """
        start, errors = time.monotonic(), 0
        if "json" in options:
            options["json"] |= {"user": self._user}
        else:
            options["params"] = options.get("params", {}) | {"user": self._user}
        for tries in count():
            # OpenAI's SDKs mark their retries so.
            options["headers"] = options.get("headers", {}) | {
                "X-Stainless-Retry-Count": str(tries)
            }
            if (reply := await self._attempt(method, path, options)) is not None:
                self._tally.note(f"{self._user} {method} {path} {reply.status_code}")
                is_cut = "event: error" in reply.text
                if (reply.is_success and not is_cut) or (
                    erases and tries and reply.status_code == 404
                ):
                    break
                self._tally.refusals["stream cut" if is_cut else str(reply.status_code)] += 1
                is_expected = is_cut or reply.status_code in WORTH_RETRYING
                if "internal_error" in reply.text or not is_expected:
                    self._complain(Wrong.ERROR, f"{method} {path}: {reply.text[-300:]}")
                    if (errors := errors + 1) == MOST_ERRORS:
                        raise UnavailableError(f"{method} {path} keeps failing.")
            await asyncio.sleep(RETRY_SECONDS)
        if work:
            self._tally.spans[work].append(Span((self.shard,), start, time.monotonic(), tries + 1))
        assert reply is not None
        return reply

    async def _attempt(
        self, method: str, path: str, options: dict[str, Any]
    ) -> httpx2.Response | None:
        start = time.monotonic()
        try:
            async with asyncio.timeout(HUNG_SECONDS):
                return await next(self._gateways).request(method, path, **options)
        except TimeoutError:
            self._complain(Wrong.HUNG, f"{method} {path}")
        except httpx2.TransportError:
            self._tally.refusals["connection lost"] += 1
        finally:
            self._tally.slowest = max(self._tally.slowest, time.monotonic() - start)
        return None

    def _complain(self, wrong: Wrong, detail: str) -> None:
        self._tally.add([Violation(wrong, self._user, detail)])
