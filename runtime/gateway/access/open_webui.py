"""What Open WebUI says in its headers: who is signed in, and what kind of chat this is."""

from pydantic import SecretStr
from starlette.datastructures import Headers

from nca.memory_store.records import MAX_NAME_LENGTH
from nca.runtime.gateway.errors import RefusedError
from nca.runtime.gateway.http.names import named_in

SIGNED_USER = "X-OpenWebUI-User-Jwt"
# Its clock and ours may differ a little.
LEEWAY_SECONDS = 60
# These end in the id of a browser tab or of a channel, which many chats share.
_TEMPORARY = ("temporary:", "local:")
_NOT_ONE_CHAT = (*_TEMPORARY, "channel:")


def signed_in_user(headers: Headers, secret: SecretStr | None) -> str | None:
    if (token := headers.get(SIGNED_USER)) is None:
        return named_in(headers, "X-OpenWebUI-User-Id")
    if not (secret and (key := secret.get_secret_value().strip())):
        raise _bad_token(
            "NCA has no secret to check it with. Set NCA_GATEWAY__OPEN_WEBUI_SECRET to Open "
            "WebUI's FORWARD_USER_INFO_HEADER_JWT_SECRET"
        )
    import jwt  # here, since it takes 9 MB, and few gateways get a token

    try:
        claims = jwt.decode(
            token,
            key,
            algorithms=["HS256"],
            issuer="open-webui",
            leeway=LEEWAY_SECONDS,
            options={"require": ["exp", "sub"]},
        )
    except jwt.InvalidSignatureError:
        raise _bad_token("it was not signed with NCA_GATEWAY__OPEN_WEBUI_SECRET") from None
    except jwt.PyJWTError as error:
        raise _bad_token(str(error)) from None
    user: str = claims["sub"]
    if not 0 < len(user) <= MAX_NAME_LENGTH:
        raise _bad_token(f"its user must have 1 to {MAX_NAME_LENGTH} characters")
    return user


def saved_chat(headers: Headers) -> str | None:
    chat = named_in(headers, "X-OpenWebUI-Chat-Id")
    return None if chat and chat.startswith(_NOT_ONE_CHAT) else chat


def is_temporary(headers: Headers) -> bool:
    return (named_in(headers, "X-OpenWebUI-Chat-Id") or "").startswith(_TEMPORARY)


def _bad_token(reason: str) -> RefusedError:
    return RefusedError(401, "invalid_user_token", f"{SIGNED_USER} is refused: {reason}.")
