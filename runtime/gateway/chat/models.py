"""The names that a client may give as its `model`, and what each asks for."""

from nca.runtime.gateway.access.identity import Caller
from nca.runtime.gateway.errors import RefusedError
from nca.runtime.settings import Settings

WITH_MEMORY = "nca"
PLAIN = "nca-plain"
PRIVATE = "nca-private"
PREFIX = f"{WITH_MEMORY}/"
LONGEST_NAME = 256


def offered(settings: Settings) -> list[str]:
    others = settings.gateway.models if settings.reasoner.url else ()
    return [WITH_MEMORY, PLAIN, PRIVATE, *(PREFIX + name for name in others)]


def served_by(model: str, caller: Caller, settings: Settings) -> str | None:
    """The server's name for the model, or None for the configured one.

    Whoever picks the model runs up the bill. So until the operator lists some, only they may pick.
    """
    if model in (WITH_MEMORY, PLAIN, PRIVATE):
        return None
    name = model.removeprefix(PREFIX)
    if name == model or not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise _not_found(
            f"The model must be `{WITH_MEMORY}`, `{PRIVATE}` to store nothing, `{PLAIN}` for no "
            f"memory, or `{PREFIX}NAME` for the server's model NAME, not {model[:LONGEST_NAME]!r}."
        )
    if name == settings.reasoner.name:
        return None
    if not settings.reasoner.url:
        raise _not_found(f"NCA runs one model of its own. For {model!r}, set NCA_MODEL_URL.")
    allowed, is_operator = settings.gateway.models, not (caller.user or caller.signed_in)
    if name in allowed or (is_operator and not allowed):
        return name
    raise _not_found(f"{model!r} is not offered. The operator can add it to NCA_GATEWAY__MODELS.")


def _not_found(message: str) -> RefusedError:
    return RefusedError(404, "model_not_found", message, param="model")
