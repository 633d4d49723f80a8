"""What the gateway admits."""

from typing import Annotated

from pydantic import BeforeValidator, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr

from nca.memory_store.records import Record

MEBIBYTE = 1024 * 1024


def _listed(value: object) -> object:
    """An environment variable gives a list as words between commas."""
    return value.replace(",", " ").split() if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class GatewaySettings(Record):
    # Room for a 1 MB message written wholly in JSON escapes, or a history with a few images.
    max_body_bytes: PositiveInt = 16 * MEBIBYTE
    max_import_bytes: PositiveInt = 2048 * MEBIBYTE
    # Messages in one `POST /v1/memories`.
    max_batch: PositiveInt = 1000
    # Messages in a chat client's history.
    max_history: PositiveInt = 10_000
    max_nesting: PositiveInt = 64
    # How long a client may stall while it sends a body or reads a stream.
    stall_seconds: PositiveFloat = 30
    # For each key. At 0 there is no limit. A caller that needs no key is held only by overload.
    requests_per_second: NonNegativeFloat = 200
    burst: PositiveInt = 2000
    # Turns that run at once, on a model server and on the embedded model.
    max_turns: PositiveInt = 32
    max_embedded_turns: PositiveInt = 2
    # Turns that may wait for a place, and for how long.
    max_waiting_turns: PositiveInt = 96
    turn_wait_seconds: PositiveFloat = 30
    # Requests of every kind that may be open at once.
    max_requests: PositiveInt = 512
    # Other models of the reasoner's server, which clients are offered as `nca/NAME`.
    models: Names = ()
    # What Open WebUI signs its user header with, if it does.
    open_webui_secret: SecretStr | None = None
    # Other names of this machine that `Host` may hold while there are no keys.
    allowed_hosts: Names = ()
    # Other sites whose pages may call the gateway, such as "http://localhost:3000".
    allowed_origins: Names = ()
