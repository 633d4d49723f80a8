"""The names that a client may give as its `model`, and what each asks for."""

from nca.runtime.gateway.problems import RefusedError

WITH_MEMORY = "nca"
PLAIN = "nca-plain"
PRIVATE = "nca-private"
NAMES = (WITH_MEMORY, PLAIN, PRIVATE)


def checked(model: str) -> str:
    if model not in NAMES:
        raise RefusedError(
            404,
            "model_not_found",
            f"The model must be `{WITH_MEMORY}`, `{PRIVATE}` to store nothing, or `{PLAIN}` for no "
            f"memory, not {model!r}.",
            param="model",
        )
    return model
