"""From a request's key, origin and connection to its `Caller`."""

import hmac
import ipaddress
from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import Scope

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.storage.keys import PREFIX, Keys
from nca.runtime.gateway.access import open_webui
from nca.runtime.gateway.access.peers import End, Peers
from nca.runtime.gateway.errors import RefusedError
from nca.runtime.settings import Settings

DEFAULT_USER = "default"
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")
_MAKE_A_KEY = "Make a key with `nca keys create`, and send it as `Authorization: Bearer KEY`."


@dataclass(frozen=True)
class Caller:
    """`key` is the id of the key that was presented. With no `user`, it may name any."""

    key: str | None = None
    user: str | None = None
    # Who is signed in to the client. Its users can put what they like in a body, but not in this.
    signed_in: str | None = None
    reads: tuple[str, ...] = ()

    def user_for(self, named: str | None) -> str:
        """A user key reaches its user's memory whatever the request says."""
        return self.user or self.signed_in or named or DEFAULT_USER

    def allowed_shared(self, shared: Sequence[str] | None) -> Sequence[str]:
        """Whoever is held to one user's memory reads only those others that their key lists."""
        own = self.user or self.signed_in
        for name in shared or ():
            if own and name not in (own, *self.reads):
                raise RefusedError(
                    403,
                    "not_shared",
                    f"This key may not read {name!r}. Make one that may, with "
                    "`nca keys create --user NAME --reads OTHER`.",
                    param="shared",
                )
        return shared or ()

    def chat_user(self, named: str | None) -> str:
        """A client that holds an operator key may serve many, who must not share one memory."""
        if self.key and not (self.user or self.signed_in or named):
            raise RefusedError(
                400,
                "user_required",
                "An operator key must say whose memory this is. Send `user` or "
                "`safety_identifier`; in Open WebUI, set ENABLE_FORWARD_USER_INFO_HEADERS=true. "
                "A client for one person can use a key from `nca keys create --user NAME`.",
                param="user",
            )
        return self.user_for(named)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.rstrip(".") == "localhost"


class Access:
    def __init__(self, settings: Settings, address: str) -> None:
        self._settings = settings.gateway
        self.keys = Keys(settings.data_dir)
        self._operator = settings.api_key.get_secret_value().encode() if settings.api_key else b""
        self._address = address
        self._on_loopback = is_loopback(address)
        self._hosts = {_host_and_port(f"//{host}")[0] for host in self._settings.allowed_hosts}
        self._peers = Peers()

    @property
    def needs_key(self) -> bool:
        return bool(self._operator or not self._on_loopback or self.keys.all())

    def check_guarded(self) -> None:
        if self.needs_key and not (self._operator or self.keys.all()):
            raise InvalidInputError(
                f"Serving on {self._address} needs a key, or anyone could read every memory. "
                "Make one with `nca keys create`, or set NCA_API_KEY."
            )

    def check_site(self, headers: Headers) -> None:
        """A web page can reach loopback, from its own origin or by pointing its name there.

        Such a page has no key. So where one is needed, a container or a proxy may use any name.
        """
        host, port = _host_and_port(f"//{headers.get('host', 'localhost')}")
        if not (is_loopback(host) or (host and host in self._hosts) or self.needs_key):
            raise RefusedError(403, "foreign_host", f"That Host is not this machine. {_MAKE_A_KEY}")
        origin = headers.get("origin")
        if origin is None or origin in self._settings.allowed_origins:
            return
        its_host, its_port = _host_and_port(origin)
        same_host = its_host == host or (is_loopback(its_host) and is_loopback(host))
        if not (its_host and same_host and its_port == port):
            raise RefusedError(
                403, "foreign_origin", "That Origin is another site. See gateway.allowed_origins."
            )

    async def identify(self, scope: Scope) -> Caller:
        headers = Headers(scope=scope)
        caller = self._key_holder(headers) or await self._owner(headers, scope)
        signed_in = open_webui.signed_in_user(headers, self._settings.open_webui_secret)
        if open_webui.SIGNED_USER in headers and caller.user not in (None, signed_in):
            raise RefusedError(
                403,
                "other_user",
                f"{open_webui.SIGNED_USER} names another user than this key's. Give Open WebUI a "
                "key from `nca keys create --operator`.",
            )
        return replace(caller, signed_in=signed_in)

    def _key_holder(self, headers: Headers) -> Caller | None:
        """None if no key is needed."""
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        if self._operator and hmac.compare_digest(secret.encode("latin-1"), self._operator):
            return Caller(key="NCA_API_KEY")
        if secret and (key := self.keys.find(secret)):
            return Caller(key=key.id, user=key.user, reads=key.reads)
        # OpenAI's clients insist on sending a key, so one is ignored until there are real ones.
        if self.needs_key or secret.startswith(PREFIX):
            raise _unauthorized(
                "That key is unknown or revoked."
                if secret
                else "A key is needed. Send it as `Authorization: Bearer KEY`."
            )
        return None

    async def _owner(self, headers: Headers, scope: Scope) -> Caller:
        # A proxy may run under the owner's account, and carry anybody's request.
        if any(name in headers for name in _PROXY_HEADERS):
            raise _unauthorized(f"A request that comes through a proxy needs a key. {_MAKE_A_KEY}")
        client, server = scope.get("client"), scope.get("server")
        if client and server and await self._peers.is_owner(End.at(*client), End.at(*server)):
            return Caller()
        raise _unauthorized(f"Only the account that runs NCA is let in with no key. {_MAKE_A_KEY}")


def _unauthorized(message: str) -> RefusedError:
    return RefusedError(401, "invalid_api_key", message, headers={"WWW-Authenticate": "Bearer"})


def _host_and_port(url: str) -> tuple[str, int | None]:
    """The host and port, or no host if the URL has none or is malformed."""
    try:
        parts = urlsplit(url)
        return "" if "@" in parts.netloc else parts.hostname or "", parts.port
    except ValueError:
        return "", None
