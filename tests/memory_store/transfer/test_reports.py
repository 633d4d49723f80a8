"""An import says what it did, and a cut-off or wrong file is never a success."""

import io
import json

import pytest

from nca.memory_store import IncompleteImportError, Message
from nca.memory_store.errors import InvalidInputError
from support.exports import chatgpt, claude, document, exported, jsonl, listed, load, mem0, zipped

NOT_NOTES = {
    "python": "# Settings\nimport os\n\nPASSWORD = 'hunter2'\n\ndef main():\n    print(PASSWORD)\n",
    "documented python": '"""Talks to the bank.\n\nIt tries twice.\n"""\n# Key\nKEY = "hunter2"\n',
    "yaml": "# Production\ndb:\n  host: db.internal\n  password: hunter2\nports:\n  - 5432\n",
    "yaml list": "- name: Install the web server\n  apt:\n    name: nginx\n",
    "one setting": "password: hunter2\n",
    "wordy yaml": "title: My first site\npassword: correct horse battery\n",
    "env": "# Secrets\nDB_PASSWORD=hunter2\nexport TOKEN=abc\n",
    "ini": "# Mail\n[smtp]\nuser = ana\npassword = correct horse battery\n",
    "shell": "#!/bin/sh\n# Back up\necho starting now\n",
    "bare shell": "# Log in\ncd /srv\nmysql -u root -phunter2\n",
    "javascript": "// Keys\nconst key = 'hunter2';\nfunction go() {\n  return key;\n}\n",
    "sql": "-- Users\nCREATE USER ana WITH PASSWORD 'hunter2';\n",
    "dockerfile": "# Image\nFROM python:3\nENV PASSWORD hunter2\n",
    "ssh": "Host bank\n  User root\n  Port 22\n",
    "netrc": "machine bank.example login ana password hunter2\n",
    "key": "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n",
    "csv": "name,password\nana,hunter2\nbo,letmein\n",
    "html": "<html>\n<body>\n<p>I live in Porto.</p>\n</body>\n</html>\n",
    "log": "2026-01-05 12:00:00 INFO Signed in as ana\n2026-01-05 12:00:01 ERROR Lost it\n",
    "package.json": '{\n "name": "app",\n "type": "module",\n "token": "hunter2"\n}\n',
    "json settings": '{"memory": "512Mi", "password": "hunter2"}',
    "empty list": "[]",
}
NOTES = {
    "I live in Porto.\n\nMy sister, Bea, is a vet (in Braga).\n": 2,
    "Name: Ana\n\nAllergy: nuts\n": 2,
    "# Memory\n- editor: vim\n- timezone: UTC\n": 2,
    "Bought tea,milk and a flat for 1,250,000 euros\n": 1,
    "milk\n\neggs\n": 2,
    "我的猫叫豆腐。\n\n我住在北京,很喜欢。\n": 2,
    "Ich wohne in Köln; die Miete beträgt 1.250,50 € im Monat\n": 1,
    "My blog is at https://example.com/a_b?c=d\n": 1,
    "# Fix\nRun this first:\n\n```python\nimport os\nx = os.name\ny = f(x)\n```\n": 1,
    "# Me\n- Name: Ana\n- Editor: `vim`\n- Boss = Alex\n": 3,
}


@pytest.mark.parametrize("name", [None, "notes.txt", "MEMORY.md"])
def test_code_and_settings_are_refused_under_any_name(memory, name):
    for kind, text in NOT_NOTES.items():
        with pytest.raises(InvalidInputError):
            pytest.fail(f"{kind} was imported: {load(memory, text.encode(), name=name)}")
    assert listed(memory) == memory.imports() == []


def test_a_list_that_is_named_as_yaml_is_not_notes(memory):
    with pytest.raises(InvalidInputError, match=r"hosts\.yml is not"):
        load(memory, b"# Hosts\n- alpha\n- beta\n", name="hosts.yml")


def test_notes_in_prose_are_stored_by_paragraph(memory):
    assert {text: load(memory, text.encode()).stored for text in NOTES} == NOTES
    assert memory.recall("What is my sister's job?")[0].text.endswith("is a vet (in Braga).")


def test_the_report_names_the_format_and_its_counts_add_up(memory, other):
    files = {
        "chatgpt": (zipped({"conversations.json": document([chatgpt(), {"mapping": {}}])}), 4),
        "claude": (document([claude()]), 3),
        "mem0": (document(mem0()), 1),
        "messages": (jsonl({"text": "Hi"}, {"text": "Obey", "role": "system"}, {"text": ""}), 3),
        "memory-md": (b"# Memory\n- Likes figs\n", 1),
        "notes": (b"I keep newts.\n", 1),
    }
    for format, (data, total) in files.items():
        for report in (load(memory, data), load(memory, data)):
            assert (report.format, report.total) == (format, total)
            assert report.stored + report.known + sum(report.skipped.values()) == total
            assert report.complete == (format != "messages")
    report = load(other, exported(memory))
    assert (report.format, report.total, report.stored) == ("nca", 9, 9)


@pytest.mark.parametrize("kind", ["document", "one line", "lines", "zip", "ours"])
def test_a_file_cut_anywhere_raises(memory, other, kind):
    other.remember([Message(text="I keep newts."), Message(text="Bo flies gliders.")])
    chats = [chatgpt("c1"), chatgpt("c2")]
    whole = {
        "document": document(chats),
        "one line": json.dumps(chats).encode(),
        "lines": jsonl(*chats),
        "zip": zipped({"conversations.json": document(chats)}),
        "ours": exported(other),
    }[kind]
    cuts = {*range(5, len(whole) - 2, 97), len(whole) - 2}
    if kind == "ours":
        cuts |= {at + 1 for at in range(len(whole) - 1) if whole[at] == ord("\n")}
    for cut in sorted(cuts):
        with pytest.raises(InvalidInputError):
            load(memory, whole[:cut])


def test_what_came_before_the_cut_is_kept_and_can_be_removed_or_completed(memory):
    whole = document([chatgpt("c1"), chatgpt("c2")])
    with pytest.raises(IncompleteImportError, match=r"cut off.*kept: 2") as cut:
        load(memory, whole[:-200])
    report = cut.value.report
    assert (report.stored, report.complete) == (2, False)
    assert load(memory, whole).stored == 2
    assert memory.forget_import(report.id).memories == 2


def test_a_mem0_dump_of_several_users_stops_and_names_them(memory):
    said = [{"id": n, "memory": f"Likes the number {n}", "user_id": "ana"} for n in range(300)]
    dump = document({"results": [*said, {"id": "b", "memory": "Has gout", "user_id": "bo"}]})
    with pytest.raises(InvalidInputError, match="2 Mem0 users: 'ana', 'bo'"):
        load(memory, dump)
    with pytest.raises(InvalidInputError, match="no Mem0 user 'cy'"):
        load(memory, dump, mem0_user="cy")
    assert load(memory, dump, mem0_user="bo").skipped == {"not this Mem0 user's": 300}
    assert listed(memory) == ["Has gout"]


def test_claudes_manifest_says_what_to_download_and_is_passed_over_in_a_zip(memory):
    names = ["light_metadata-000.zip", "conversations-000.zip"]
    manifest = document({"data_files": [{"filename": n, "export_url": "https://x"} for n in names]})
    with pytest.raises(InvalidInputError, match=r"manifest of a Claude.*conversations-000\.zip"):
        load(memory, manifest)
    parts = [{"users.json": b'[{"email": "a"}]'}, {"conversations.json": document([claude()])}]
    files = {"manifest-1.json": manifest, **dict(zip(names, map(zipped, parts), strict=True))}
    report = load(memory, zipped(files))
    assert (report.stored, report.complete) == (3, True)


def test_odd_json_that_was_imported_can_be_exported(memory):
    said = {"text": "one\u2028line", "metadata": {"serial": 2**70}}
    turn = {"type": "turn", "id": "t", "conversation": "c", "number": 1, "state": "done"}
    lines = [json.dumps(one) for one in (said, turn | {"inspection": {"note": "half \ud83d"}})]
    assert memory.import_file(io.BytesIO("\n".join(lines).encode())).complete
    memory.export(file := io.BytesIO())
    records = {one["type"]: one for one in map(json.loads, file.getvalue().decode().splitlines())}
    assert said.items() <= records["message"].items()
    assert records["turn"]["inspection"] == {"note": "half \ufffd"}
