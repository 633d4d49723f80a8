"""The map and the workspace, through a running runtime."""

import io
import json
from pathlib import Path
from zipfile import ZipFile

from nca.memory_store.storage.paths import memory_file, user_key
from support.commands import run_nca


def test_each_user_has_their_own_map_and_looking_makes_no_file(gateway, runtime_variables, user):
    def intake(whose):
        return gateway.get("/v1/layers", params={"user": whose}).json()["layers"][0]

    said = {"user": user, "messages": [{"text": "I keep bees."}]}
    gateway.post("/v1/memories", json=said).raise_for_status()
    assert (intake(user)["state"], intake(f"{user}-b")["state"]) == ("active", "absent")
    data_dir = Path(runtime_variables["NCA_DATA_DIR"])
    assert not memory_file(data_dir, user_key(f"{user}-b")).exists()

    status = json.loads(run_nca("status", "--json", "--user", user, **runtime_variables).stdout)
    assert list(status) == ["actors", "pending", "usage", "layers", "drives"]
    assert status["layers"][0] == intake(user)


def test_the_workspace_downloads_as_a_zip(gateway, user):
    said = {"text": "I keep bees.", "at": "2025-01-05T10:00:00"}
    gateway.post("/v1/memories", json={"user": user, "messages": [said]})
    reply = gateway.get("/v1/export", params={"user": user, "format": "workspace"})
    assert reply.headers["content-type"] == "application/zip"
    assert b"I keep bees." in ZipFile(io.BytesIO(reply.content)).read("memory/2025-01-05.md")
