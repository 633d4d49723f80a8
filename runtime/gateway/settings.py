"""What the gateway admits."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from nca.memory_store.records import Record

MEBIBYTE = 1024 * 1024


class GatewaySettings(Record):
    # Room for a 1 MB message written wholly in JSON escapes, or a history with a few images.
    max_body_bytes: PositiveInt = 16 * MEBIBYTE
    max_import_bytes: PositiveInt = 2048 * MEBIBYTE
    # Messages in one `POST /v1/memories`.
    max_batch: PositiveInt = 1000
    # Messages in a chat client's history.
    max_history: PositiveInt = 10_000
    max_nesting: PositiveInt = 64
    # The longest pause in the middle of a request's body.
    body_timeout_seconds: PositiveFloat = 30
    # For each key. At 0 there is no limit. A caller that needs no key is held only by overload.
    requests_per_second: NonNegativeFloat = 200
    burst: PositiveInt = 2000
    # Turns that run at once, those that may wait for a place, and for how long.
    max_turns: PositiveInt = 16
    max_waiting_turns: PositiveInt = 112
    turn_wait_seconds: PositiveFloat = 20
    # Requests of every kind that may be open at once.
    max_requests: PositiveInt = 512
    # Names besides loopback's that `Host` may hold while no key is needed, as behind a proxy.
    allowed_hosts: tuple[str, ...] = ()
    # Other sites whose pages may call the gateway, such as "http://localhost:3000".
    allowed_origins: tuple[str, ...] = ()
