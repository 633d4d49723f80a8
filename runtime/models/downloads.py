"""Everything that a runtime will load, fetched before it starts."""

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.search.encoder import download_encoder
from nca.runtime.models.embedded.weights import gguf_file, is_gguf
from nca.runtime.models.gpu.checkpoints import checkpoint
from nca.runtime.models.gpu.nvml import gpus
from nca.runtime.models.gpu.planner import shares_for
from nca.runtime.models.gpu.vllm_command import vllm_program
from nca.runtime.models.tokens import tokenizer_file
from nca.runtime.settings import DEFAULT_MODEL, Settings


def download_models(settings: Settings) -> None:
    """Called by the command itself, whose terminal can show the progress."""
    # A cluster's GPUs may be on another machine, where the reasoner checks and downloads.
    if settings.gpu_models and not settings.address:
        shares_for(settings.gpu_models, gpus())
        vllm_program()
        for model in settings.gpu_models.values():
            checkpoint(model.label)
    download_encoder(settings.memory.encoder)
    for model in filter(None, (settings.reasoner, settings.light)):
        if model.tokenizer:
            tokenizer_file(model.tokenizer)
        if not model.is_embedded:
            continue
        if not settings.embedded:
            raise InvalidInputError("This profile needs a model server. Set NCA_MODEL_URL.")
        gguf_file(name := model.name or DEFAULT_MODEL)
        if not is_gguf(name):
            tokenizer_file(name)
