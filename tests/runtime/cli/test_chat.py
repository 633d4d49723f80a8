import http.server
import threading

import pytest

from nca.memory_store import Message
from nca.memory_store.storage.paths import memory_file, user_key
from support.commands import call_nca, free_port, open_memory, run_nca


def test_piped_chat_gives_one_reply_a_line_and_nothing_else(mind, model, user, runtime_variables):
    model.reply = "Two\nlines \x1b[31m"
    lines = "\ufeffMy dog is Biscuit.\r\n\r\n/new\nWhat is my dog called?\n/why\n/memory\n/help\n"
    chat = run_nca("chat", "--user", user, input=lines, **runtime_variables)
    assert (chat.returncode, chat.stdout) == (0, "Two lines \\x1b[31m\n" * 2)
    assert model.turns[0]["messages"][-1]["content"] == "My dog is Biscuit."
    assert len(model.turns[1]["messages"]) == 2
    for shown in ("percept", "cues", "My dog is Biscuit.", "cognition", "4 memories", "Ctrl-D"):
        assert shown in chat.stderr


def test_a_bad_line_is_named_and_the_rest_go_on(mind, user, runtime_variables):
    lines = "x" * 3 * 2**20 + "\n/wyh\n/etc/hosts is a file.\n"
    chat = run_nca("chat", "--user", user, input=lines, **runtime_variables)
    assert chat.returncode == 1
    assert len(chat.stdout.splitlines()) == 1
    too_long, unknown = chat.stderr.splitlines()
    assert "1 MB" in too_long
    assert "/help" in unknown


@pytest.mark.parametrize(
    ("arguments", "variables", "named"),
    [
        (["--config", "gpu"], {}, "neither a profile"),
        (["--config", "hosted"], {}, "NCA_MODEL_URL"),
        (["--user", ""], {}, "user id"),
        ([], {"NCA_MODEL_URL": "localhost:11434"}, "NCA_MODEL_URL"),
        ([], {"NCA_MEMORY__NTAS__DECAY": "7"}, "NCA_MEMORY__NTAS__DECAY"),
        ([], {"NCA_FOCUS__EVIDENSE": "7"}, "evidense"),
        ([], {"NCA_GATEWAY_MAX_TURNS": "4"}, "NCA_GATEWAY__MAX_TURNS"),
        ([], {"NCA_MODEL_API_KEY": "…"}, "NCA_MODEL_API_KEY"),
    ],
)
def test_a_bad_setting_gives_one_clear_line(tmp_path, arguments, variables, named):
    # A profile with no model is found out only on the way to starting Ray.
    nca = run_nca if "hosted" in arguments else call_nca
    chat = nca("chat", "--data-dir", tmp_path, *arguments, **variables)
    assert chat.returncode == 1
    assert named in chat.stderr
    assert len(chat.stderr.splitlines()) == 1


def test_a_failed_download_is_named(tmp_path):
    class Missing(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Missing) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        empty = {
            "HF_HUB_CACHE": str(tmp_path),
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        }
        chat = run_nca("chat", "--data-dir", tmp_path, **empty)
        hub.shutdown()
    assert chat.returncode == 1
    assert "Cannot download" in chat.stderr
    assert "Traceback" not in chat.stderr


def test_doctor_passes_a_sound_setup_and_names_a_dead_model(model, tmp_path):
    sound = call_nca("doctor", "--data-dir", tmp_path, NCA_MODEL_URL=model.url)
    assert sound.returncode == 0
    assert "scripted" in sound.stdout
    dead = call_nca(
        "doctor", "--data-dir", tmp_path, NCA_MODEL_URL=f"http://127.0.0.1:{free_port()}"
    )
    assert dead.returncode == 1
    assert "Cannot reach the model" in dead.stderr


def test_doctor_names_what_would_fail_later(model, tmp_path):
    with open_memory("ana", tmp_path) as memory:
        memory.remember([Message(text="I keep bees.")])
    variables = {"NCA_MODEL_URL": model.url, "NCA_DATA_DIR": str(tmp_path), "COLUMNS": "300"}
    assert call_nca("doctor", **variables).returncode == 0

    memory_file(tmp_path, user_key("ben")).write_text("Garbage.")
    (tmp_path / "keys.json").write_text("{")
    result = call_nca("doctor", NCA_MODLE="x", NCA_MEMORY__ENCODER="zz", **variables)
    assert result.returncode == 1
    for named in (user_key("ben"), "keys.json", "NCA_MODLE", "no encoder 'zz'"):
        assert named in result.stdout
    assert user_key("ana") not in result.stdout


def test_status_shows_the_actors_and_starts_none(mind, runtime_variables, tmp_path):
    assert "submind:deductive" in run_nca("status", **runtime_variables).stdout
    assert "not running" in call_nca("status", "--data-dir", tmp_path).stdout
