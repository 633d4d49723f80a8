"""The chaos run's checks pass on a sound memory, and each fails on one that has been doctored."""

import io
import json
import random
from collections import Counter
from dataclasses import replace
from itertools import islice
from zipfile import ZipFile

import pytest

from nca.eval.bench.chaos import audit, faults, model, words
from nca.eval.bench.chaos.audit import Ledger, Wrong
from nca.eval.bench.chaos.model import Prompt
from nca.memory_store import MemoryStore
from nca.memory_store.storage.paths import user_key

ANA, BEN = words.own_word(1), words.own_word(2)
SECRET, BENS_SECRET = words.secret_word(ANA, 0), words.secret_word(BEN, 0)
KEPT = f"I keep my loom at {ANA}."
TOLD = Ledger(ANA, [KEPT], secrets=[SECRET])
FORGOTTEN = replace(TOLD, forgotten={SECRET: 100})
ANSWERED = replace(FORGOTTEN, replies=1)

SAID = {"type": "message", "role": "user", "memory_id": "m", "text": KEPT, "superseded": False}
REPLY = SAID | {"role": "assistant", "memory_id": "r", "text": "Noted."}
TURN = {"type": "turn", "message": "m", "reply": "r"}
FACT = {"type": "fact", "producer": "reading", "sources": ["m"]}
STRETCH = {"type": "stretch", "stretch": {"sources": ["m", "r"]}}
SOUND = [SAID, REPLY, TURN, FACT, STRETCH]


def wrongs(violations):
    return {violation.wrong for violation in violations}


def without(record):
    return [one for one in SOUND if one is not record]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (SOUND, set()),
        (without(SAID), {Wrong.LOST}),
        ([*without(SAID), SAID | {"superseded": True}], {Wrong.LOST}),
        (without(REPLY), {Wrong.LOST}),
        (without(FACT), {Wrong.LOST}),
        ([*SOUND, SAID | {"memory_id": "n", "superseded": True}], {Wrong.DOUBLED}),
        ([*SOUND, REPLY | {"memory_id": "s"}], {Wrong.DOUBLED}),
        ([*SOUND, REPLY | {"memory_id": "s"}, TURN | {"reply": "s"}], {Wrong.DOUBLED}),
        ([*SOUND, FACT], {Wrong.DOUBLED}),
        ([*SOUND, STRETCH], {Wrong.DOUBLED}),
        ([*without(FACT), FACT | {"text": f"It is at {BEN}."}], {Wrong.CROSSED}),
        ([*without(STRETCH), STRETCH | {"text": BENS_SECRET}], {Wrong.CROSSED}),
        ([*without(TURN), TURN | {"inspection": {"cue": SECRET}}], {Wrong.RETURNED}),
    ],
)
def test_an_export(records, expected):
    export = "\n".join(map(json.dumps, records))
    assert wrongs(audit.check_export(export, ANSWERED)) == expected


def test_a_reply_may_repeat_a_secret_until_it_is_forgotten():
    assert not wrongs(audit.check_text(f"It is {SECRET}.", TOLD, "a reply"))
    assert wrongs(audit.check_text(f"It is {SECRET}.", FORGOTTEN, "a reply")) == {Wrong.RETURNED}


@pytest.mark.parametrize(
    ("at", "text", "expected"),
    [
        (99, f"{ANA} {SECRET} {words.mark(0)}", set()),
        (100.1, f"{ANA} {SECRET}", set()),
        (200, f"{ANA} {words.mark(1)}", set()),
        (100.1, f"{ANA} {SECRET} {words.mark(1)}", {Wrong.RETURNED}),
        (200, f"{ANA} {SECRET}", {Wrong.RETURNED}),
        (99, f"{ANA} {BEN}", {Wrong.CROSSED}),
        (99, f"{BEN} {SECRET}", {Wrong.CROSSED}),
    ],
)
def test_a_prompt(at, text, expected):
    prompt = Prompt.of({"messages": [{"role": "user", "content": text}]})._replace(at=at)
    assert wrongs(audit.check_prompts([prompt], [FORGOTTEN, Ledger(BEN)])) == expected


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Ana's file before and after she has her secret forgotten."""
    path = tmp_path_factory.mktemp("chaos") / "memory.db"
    with MemoryStore.open(path) as memory:
        memory.remember(KEPT)
        memory.remember(f"The password is {SECRET}.", conversation="safe")
    before = path.read_bytes()
    with MemoryStore.open(path) as memory:
        memory.forget_conversation("safe")
    return before, path.read_bytes()


def test_a_files_bytes(files, tmp_path):
    before, after = files
    for content, expected in ((after, set()), (before, {Wrong.ON_DISK})):
        (file := tmp_path / "memory.db").write_bytes(content)
        assert wrongs(audit.check_bytes([file], [FORGOTTEN])) == expected


def test_a_backup(files, tmp_path):
    def check(content, ledger, *, of=ANA, cut=None):
        with ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr(f"users/{user_key(of)}.db", content)
        (file := tmp_path / "backup.zip").write_bytes(packed.getvalue()[:cut])
        return wrongs(audit.check_backup(file, {ANA: ledger}, {ANA: ledger}))

    before, after = files
    assert not check(before, TOLD)
    assert not check(after, FORGOTTEN)
    assert check(before, FORGOTTEN) == {Wrong.ON_DISK, Wrong.RETURNED}
    assert check(after, replace(TOLD, kept=[KEPT, "I row."])) == {Wrong.LOST}
    assert check(after[: len(after) // 2], TOLD) == {Wrong.BROKEN}
    assert check(after, TOLD, of=BEN) == {Wrong.BROKEN}
    assert check(after, TOLD, cut=-100) == {Wrong.BROKEN}


def test_the_model_reads_each_of_the_users_statements_into_a_fact():
    shown = f'## c1\nearlier user: "Hi."\nm1 user: "{KEPT}"\nm2 assistant: "Yes."\nm3 user: "Why?"'
    (fact,) = json.loads(model.reading({"messages": [{"content": shown}]}))["changes"]
    assert (fact["message"], fact["quote"]) == ("m1", KEPT)


def test_a_seed_gives_the_same_bursts_with_every_kind_and_mostly_shards():
    first, again = (list(islice(faults.bursts(random.Random(3)), 170)) for _ in range(2))
    assert first == again
    assert sorted(fault.kind for (fault,) in first[: len(faults.KINDS)]) == sorted(faults.KINDS)
    assert all(len({fault.target for fault in burst}) == len(burst) for burst in first)
    kinds = Counter(fault.kind for burst in first for fault in burst)
    assert kinds["memory"] == max(kinds.values())
    assert all(2 <= kinds[kind] <= 5 for kind in faults.SLOW_FAULTS)
