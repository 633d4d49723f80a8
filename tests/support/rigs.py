"""The loop in the test's own process, for stories that need settings or a clock of their own."""

import json
from contextlib import ExitStack
from functools import cache

from nca.eval.rig import Rig, file_server_settings
from nca.memory_store.search.encoder import load_encoder
from nca.runtime.bridge import Bridge
from nca.runtime.models.roles import Models
from nca.runtime.settings import Settings


def call(tool, **arguments):
    """A scripted reply that calls one tool."""
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return [{"tool_calls": [{"index": 0, "id": "c", "type": "function", "function": function}]}]


def in_turn(*replies):
    """A script that gives these replies one after another."""
    remaining = list(replies)
    return lambda body: remaining.pop(0)


def results(body):
    return [message["content"] for message in body["messages"] if message["role"] == "tool"]


def whole(body):
    return json.dumps(body["messages"], ensure_ascii=False)


@cache
def _bridge():
    return Bridge()


class Rigs(ExitStack):
    """Each rig that it makes opens the same memory, as a restart would."""

    def __init__(self, folder, model):
        super().__init__()
        self.file = folder / "memory.db"
        self.files = folder / "files"
        self.files.mkdir()
        self._model = model

    def __call__(self, *, depot=False, window=None, light=None, **sections):
        sections["reasoner"] = {"url": self._model.url, "window": window}
        if light:
            sections["light"] = {"url": light.url}
        if depot:
            servers = {"servers": {"depot": file_server_settings(self.files)}}
            sections["tools"] = servers | sections.get("tools", {})
        settings = Settings.model_validate({"data_dir": self.file.parent, **sections})
        second = light and Models(settings.model_copy(update={"reasoner": settings.light}))
        encoder = load_encoder(settings.memory.encoder)
        return self.enter_context(
            Rig(self.file, settings, encoder, _bridge(), Models(settings), second)
        )
