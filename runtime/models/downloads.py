"""Everything that a runtime will load, fetched before it starts."""

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.search.encoder import download_encoder
from nca.runtime.models.tokens import tokenizer_file
from nca.runtime.models.weights import gguf_file, is_gguf
from nca.runtime.settings import DEFAULT_MODEL, Settings


def download_models(settings: Settings) -> None:
    """Called by the command itself, whose terminal can show the progress."""
    download_encoder(settings.memory.encoder)
    for model in filter(None, (settings.reasoner, settings.light)):
        if model.tokenizer:
            tokenizer_file(model.tokenizer)
        if model.url:
            continue
        if not settings.embedded:
            raise InvalidInputError("This profile needs a model server. Set NCA_MODEL_URL.")
        gguf_file(name := model.name or DEFAULT_MODEL)
        if not is_gguf(name):
            tokenizer_file(name)
