"""Every parser that we wrote, fed damaged forms of good input. None may raise but an `NcaError`.

`FUZZ_EXAMPLES=3000 pytest tests/test_fuzzing.py` is a long run.
"""

import io
import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from random import Random

import numpy as np
import pytest

from nca.memory_store import MemoryStore, Message, NcaError
from nca.memory_store.agent.records import Precautions
from nca.memory_store.knowledge.answers import json_object_in
from nca.memory_store.workspace.items import Call
from nca.runtime.executive.tools.action_gate import assess
from nca.runtime.executive.tools.records import Hints
from nca.runtime.loop.perception.reflex import perceive
from nca.runtime.loop.speech import SpeechFilter
from support import exports
from support.fixtures import FIXTURES

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 40))
NOW = datetime(2026, 3, 4, tzinfo=UTC)
MARKS = '" \\ { } [ ] , : # * ` | ~~ <!-- --> --- <think> \\ud800 İ ß ٣ ² 豆腐 🙂'
VALUES = "null true -1 1e999 NaN 0 9999-12-31 0001-01-01"
PHRASES = "| since | 31 February | 999 years ago | never | not |'s "
SPLINTERS = [*MARKS.split(), *VALUES.split(), *PHRASES.split("|"), *"\n\r\t\0\ufeff\u2028"]
SPLINTERS += ["9" * 30, "[" * 300]
SENTENCES = [
    "My sister Ana moved to Oslo last Friday because she got a job at Equinor. I no longer drive.",
    "What did I do in March 2021, and how have I changed since 3 May? Never delete my photos.",
    "Let's focus on the launch in two weeks. I prefer short answers. No, that's wrong: 14:30!",
]
OUTPUTS = ['<think>hm</think>```json\n{"thoughts": "a", "speech": "Hi \\ud83d\\ude42\\n"}\n```']
ARGUMENTS = ['{"command": "rm", "args": ["-rf", "*"], "to": {"sql": ["drop table a"]}}']


class Hashing:
    """The real encoder would take nearly all of a run's time."""

    name, width = "hashing", 8

    def encode(self, texts):
        return np.array([[1 + len(text) % n for n in range(2, 10)] for text in texts], np.float32)


def damaged(data, random):
    for _ in range(random.randint(1, 6)):
        start = random.randrange(len(data) + 1)
        end = min(len(data), start + random.choice([0, 0, 1, 3, 10, 40]))
        other = random.randrange(len(data) + 1)
        choices = [
            b"",
            random.choice(SPLINTERS).encode(),
            data[other : other + 30],
            random.randbytes(1),
        ]
        data = data[:start] + random.choices(choices, [2, 8, 2, 1])[0] + data[end:]
    return data


def mistyped(value, random):
    """Still JSON, with a few values of the wrong kind."""
    if random.random() < 0.04:
        return random.choice(
            [None, True, -1, 1e300, 10**30, "", [], {}, [None], random.choice(SPLINTERS)]
        )
    if isinstance(value, dict):
        return {
            key: mistyped(item, random) for key, item in value.items() if random.random() > 0.02
        }
    return [mistyped(item, random) for item in value] if isinstance(value, list) else value


@cache
def own_records():
    return [json.loads(line) for line in (FIXTURES / "format-6.jsonl").read_bytes().splitlines()]


def a_file(kind, random):
    if kind == "memory-md":
        return damaged((FIXTURES / "format-6.md").read_bytes(), random)
    if kind == "zip":
        return damaged(
            exports.zipped({"conversations.json": json.dumps([exports.chatgpt()])}), random
        )
    if kind == "nca":
        whole = exports.jsonl(*(mistyped(record, random) for record in own_records()))
    else:
        good = exports.mem0() if kind == "mem0" else [getattr(exports, kind)()]
        whole = exports.document(mistyped(good, random))
    return damaged(whole, random) if random.random() < 0.4 else whole


def texts(seeds):
    for seed in range(EXAMPLES):
        random = Random(seed)
        yield damaged(random.choice(seeds).encode(), random).decode(errors="surrogateescape")


@pytest.fixture
def memory(tmp_path):
    with MemoryStore.open(tmp_path / "m.db", encoder=Hashing(), clock=lambda: NOW) as store:
        yield store


@pytest.mark.parametrize("kind", ["chatgpt", "claude", "mem0", "nca", "memory-md", "zip"])
def test_a_damaged_file_is_read_or_refused_and_the_memory_stays_usable(memory, kind):
    stored = 0
    for seed in range(EXAMPLES // 2):
        with suppress(NcaError):
            stored += memory.import_file(io.BytesIO(a_file(kind, Random(seed)))).stored
        for format in ("jsonl", "memory-md"):
            memory.export(io.BytesIO(), format=format)
        if seed % 3 == 2:
            memory.forget_all()
    assert stored or kind == "zip"


def test_any_text_is_stored_read_and_searched(memory):
    for number, text in enumerate(text for text in texts(SENTENCES) if text.strip()):
        (id,) = memory.remember([Message(text=text)])
        assert perceive(memory.get(id).text, NOW, Hashing(), 0.5).kind
        memory.recall(text)
        if number % 20 == 19:
            memory.forget_all()


def test_any_output_of_a_model_is_read():
    for output in texts(OUTPUTS):
        assert isinstance(json_object_in(output), dict)
        whole = SpeechFilter("block")
        assert whole.feed(output) + whole.finish() == whole.speech
        whole.deliberation()


def test_any_arguments_get_a_score():
    known = Precautions(rules=tuple(SENTENCES))
    for arguments in texts(ARGUMENTS):
        call = Call.model_construct(
            tool="runThing", arguments=arguments.encode(errors="replace").decode()
        )
        assert 0 <= assess(call, Hints(), known, ours=False, halt_at=7).conflict <= 10
