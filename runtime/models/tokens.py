"""Counting tokens without asking a server."""

from math import ceil
from pathlib import Path

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.records import encodable
from nca.memory_store.search.hub import fetch
from nca.runtime.models import fast_json
from nca.runtime.models.chat import ChatRequest

# English runs near four bytes a token, and code and Chinese near three, so this errs high.
BYTES_PER_TOKEN = 3
# Past any window's share for one message; the rest of a longer text is scaled, not tokenized.
LONGEST_COUNTED = 100_000


def estimate(text: str) -> int:
    return ceil(len(encodable(text).encode()) / BYTES_PER_TOKEN)


def prompt_texts(request: ChatRequest) -> list[str]:
    """What the model has to read, but for attachments and its template."""
    calls = (call.get("function") for message in request.messages for call in message.tool_calls)
    shape = request.preferences.get("response_format") if request.answer_tokens else None
    others = filter(None, [*calls, request.options.get("tools"), shape])
    return [
        *(message.content for message in request.messages),
        *map(fast_json.dumps, others),
    ]


def tokenizer_file(name: str) -> Path:
    path = Path(name).expanduser()
    return path if path.is_file() else fetch(name, "tokenizer.json")


class TokenCounter:
    """Exact given the model's tokenizer, by path or hub name, and cautious without one."""

    def __init__(self, tokenizer: str | None) -> None:
        self._tokenizer = None
        if tokenizer:
            from tokenizers import Tokenizer

            path = tokenizer_file(tokenizer)
            try:
                self._tokenizer = Tokenizer.from_file(str(path))
            except Exception as error:  # the library raises no narrower kind
                raise InvalidInputError(f"{path} is not a tokenizer.json: {error}") from None

    def count(self, texts: list[str]) -> list[int]:
        return [self._count(text) for text in texts]

    def _count(self, text: str) -> int:
        if self._tokenizer is None or not text:
            return estimate(text)
        head = text[:LONGEST_COUNTED]
        tokens = len(self._tokenizer.encode(encodable(head), add_special_tokens=False))
        return ceil(tokens * len(text) / len(head))
