import errno
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from nca.memory_store import NcaError
from nca.memory_store.search import hub

MODEL = ("Xenova/all-MiniLM-L6-v2", "tokenizer.json")


@pytest.fixture
def empty_hub():
    """Fetches in a new process, from a hub of our own that has no models."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            self.send_error(404)

        do_GET = do_HEAD  # noqa: N815

    def fetch(*model, **variables):
        code = f"from nca.memory_store.search import hub; hub.fetch{model}"
        variables = (
            os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"} | variables
        )
        command = [sys.executable, "-c", code]
        return subprocess.run(command, env=variables, capture_output=True, text=True), requests

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield fetch
        server.shutdown()


def test_a_cached_file_costs_no_connection(empty_hub):
    assert hub.fetch(*MODEL).is_file()
    result, requests = empty_hub(*MODEL)
    assert (result.returncode, result.stderr, requests) == (0, "", [])


def test_a_missing_model_is_named(empty_hub, tmp_path):
    result, _ = empty_hub("nobody/nothing", "model.onnx", HF_HUB_CACHE=str(tmp_path))
    assert "Cannot download model.onnx from nobody/nothing: the hub answered 404" in result.stderr


def test_a_full_disk_is_named(monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", full)
    with pytest.raises(NcaError, match="the disk is full"):
        hub.fetch("nobody/nothing", "model.onnx")
