"""Who is calling, and whose memory they may reach."""

import hmac
import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.keys import PREFIX, Keys
from nca.runtime.gateway.problems import RefusedError
from nca.runtime.settings import Settings

DEFAULT_USER = "default"
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")


@dataclass(frozen=True)
class Caller:
    """`key` is the id of the key that was presented. With no `user`, it may name any."""

    key: str | None = None
    user: str | None = None

    def reaches(self, named: str | None) -> str:
        """A user key reaches its user's memory whatever the request says."""
        return self.user or named or DEFAULT_USER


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
        self._hosts = {_place(f"//{host}")[0] for host in self._settings.allowed_hosts}
        self.needs_key = bool(self._operator or self._settings.require_key or not self._on_loopback)

    def check_guarded(self) -> None:
        if self.needs_key and not (self._operator or self.keys.all()):
            raise InvalidInputError(
                f"Serving on {self._address} needs a key, or anyone could read every memory. "
                "Make one with `nca keys create`, or set NCA_API_KEY."
            )

    def check_site(self, headers: Headers) -> None:
        """A web page can reach loopback, from its own origin or by pointing its name there."""
        host, port = _place(f"//{headers.get('host', 'localhost')}")
        if self._on_loopback and not (is_loopback(host) or (host and host in self._hosts)):
            raise RefusedError(
                403, "foreign_host", "That Host is not this machine. See gateway.allowed_hosts."
            )
        origin = headers.get("origin")
        if origin is None or origin in self._settings.allowed_origins:
            return
        its_host, its_port = _place(origin)
        same_host = its_host == host or (is_loopback(its_host) and is_loopback(host))
        if not (its_host and same_host and its_port == port):
            raise RefusedError(
                403, "foreign_origin", "That Origin is another site. See gateway.allowed_origins."
            )

    def identify(self, headers: Headers) -> Caller:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        if self._operator and hmac.compare_digest(secret.encode("latin-1"), self._operator):
            return Caller(key="NCA_API_KEY")
        if secret and (key := self.keys.find(secret)):
            return Caller(key=key.id, user=key.user)
        # OpenAI's clients insist on sending a key, so one is ignored until there are real ones.
        suspect = secret or any(name in headers for name in _PROXY_HEADERS)
        if self.needs_key or secret.startswith(PREFIX) or (suspect and self.keys.all()):
            raise RefusedError(
                401,
                "invalid_api_key",
                "That key is unknown or revoked."
                if secret
                else "A key is needed. Send it as `Authorization: Bearer KEY`.",
                headers={"WWW-Authenticate": "Bearer"},
            )
        return Caller()


def _place(url: str) -> tuple[str, int | None]:
    """The host and port, or no host if the URL has none or is malformed."""
    try:
        parts = urlsplit(url)
        return "" if "@" in parts.netloc else parts.hostname or "", parts.port
    except ValueError:
        return "", None
