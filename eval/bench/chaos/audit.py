"""What users were promised, and the checks of exports, prompts, files and backups against that."""

import io
import json
import math
import sqlite3
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from nca.eval.bench.chaos.model import Prompt
from nca.eval.bench.chaos.words import IMPORTED, OWN_WORD, SECRET
from nca.memory_store import MemoryStore
from nca.memory_store.errors import NcaError
from nca.memory_store.storage.paths import user_key
from nca.runtime.models.chat import Json

# No prompt is on its way to the model for longer, even if the link is cut meanwhile.
ON_ITS_WAY_SECONDS = 45


class Wrong(StrEnum):
    LOST = "acknowledged messages, replies or facts lost"
    DOUBLED = "messages, replies, facts or stretches stored twice"
    CROSSED = "texts that crossed users"
    RETURNED = "forgotten words in a prompt, reply, recall, export, cue or backup"
    ON_DISK = "forgotten words in a file's bytes"
    BROKEN = "backups that did not open whole"
    HUNG = "hung requests"
    ERROR = "internal errors and unexpected refusals"
    UNFINISHED = "work or checks left unfinished"


class Violation(NamedTuple):
    wrong: Wrong
    user: str
    detail: str


@dataclass
class Ledger:
    """What one user has had acknowledged."""

    word: str
    # The messages that are never forgotten, and how many of them were answered.
    kept: list[str] = field(default_factory=list)
    replies: int = 0
    # In the order told, and when the forgetting of each was acknowledged.
    secrets: list[str] = field(default_factory=list)
    forgotten: dict[str, float] = field(default_factory=dict)


def check_text(text: str, ledger: Ledger, place: str) -> Iterator[Violation]:
    """Of something that was made for this user after all that the ledger holds."""
    found = {*OWN_WORD.findall(text), *SECRET.findall(text)}
    for word in sorted(found - {ledger.word, *ledger.secrets}):
        yield Violation(Wrong.CROSSED, ledger.word, f"{word} in {place}")
    for word in sorted(found & ledger.forgotten.keys()):
        yield Violation(Wrong.RETURNED, ledger.word, f"{word} in {place}")


def check_export(export: str, ledger: Ledger, place: str = "an export") -> Iterator[Violation]:
    """It may hold more than the ledger, since a backup is taken while its users go on."""
    records = [json.loads(line) for line in export.splitlines()]
    yield from check_text(export, ledger, place)
    for wrong, detail in (*_check_messages(records, ledger), *_check_reading(records)):
        yield Violation(wrong, ledger.word, f"{detail} in {place}")


def check_prompts(prompts: Iterable[Prompt], ledgers: Iterable[Ledger]) -> Iterator[Violation]:
    """A prompt began after a forgetting if it holds something said since, or came long after."""
    owners = {secret: ledger for ledger in ledgers for secret in ledger.secrets}
    for prompt in prompts:
        told = {secret: owners[secret] for secret in prompt.secrets if secret in owners}
        if len(users := sorted({*prompt.users, *(owner.word for owner in told.values())})) > 1:
            yield Violation(Wrong.CROSSED, users[0], f"{prompt}")
        for secret, owner in told.items():
            late = prompt.at - owner.forgotten.get(secret, math.inf)
            if prompt.mark > owner.secrets.index(secret) or late > ON_ITS_WAY_SECONDS:
                yield Violation(Wrong.RETURNED, owner.word, f"{secret}, {late:.1f} s on: {prompt}")


def check_bytes(files: Iterable[Path], ledgers: Iterable[Ledger]) -> Iterator[Violation]:
    # Only its end, since an index leaves out the letters that a word shares with the one before.
    ends = {secret[-9:].encode(): (secret, one.word) for one in ledgers for secret in one.forgotten}
    for file in files:
        with suppress(FileNotFoundError):
            content = file.read_bytes()
            for secret, user in (found for end, found in ends.items() if end in content):
                yield Violation(Wrong.ON_DISK, user, f"{secret} in {file}")


def check_backup(
    file: Path, before: Mapping[str, Ledger], after: Mapping[str, Ledger]
) -> Iterator[Violation]:
    """Against each user's ledger as it stood when the backup began, and when it had ended."""
    for user, ledger in before.items():
        try:
            with ZipFile(file) as archive, TemporaryDirectory() as folder:
                saved = Path(archive.extract(f"users/{user_key(user)}.db", folder))
                yield from check_bytes([saved], [ledger])
                export = _exported(saved)
        except (BadZipFile, zlib.error, KeyError, OSError, sqlite3.Error, NcaError) as error:
            yield Violation(Wrong.BROKEN, user, f"{file.name}: {error!r}")
            continue
        owed = Ledger(user, ledger.kept, ledger.replies, after[user].secrets, ledger.forgotten)
        yield from check_export(export, owed, file.name)


def _exported(file: Path) -> str:
    with closing(sqlite3.connect(file)) as sql:
        if (verdict := sql.execute("PRAGMA integrity_check(1)").fetchone()) != ("ok",):
            raise sqlite3.DatabaseError(*verdict)
    with MemoryStore.open(file) as memory:
        memory.export(export := io.BytesIO())
    return export.getvalue().decode()


def _of_type(records: list[Json], name: str) -> list[Json]:
    return [record for record in records if record.get("type") == name]


def _check_messages(records: list[Json], ledger: Ledger) -> Iterator[tuple[Wrong, str]]:
    messages = _of_type(records, "message")
    live = [message for message in messages if not message["superseded"]]
    for text in sorted(set(ledger.kept) - {message["text"] for message in live}):
        yield Wrong.LOST, repr(text)
    # A superseded message counts too: it is a second copy, though recall passes it over.
    for text in _repeated(message["text"] for message in messages if message["role"] == "user"):
        yield Wrong.DOUBLED, repr(text)
    spoken = (message for message in live if message.get("speaker") != IMPORTED)
    replies = {message["memory_id"] for message in spoken if message["role"] == "assistant"}
    turns = [turn for turn in _of_type(records, "turn") if turn.get("reply") in replies]
    for _ in range(ledger.replies - len(replies)):
        yield Wrong.LOST, "a reply"
    for _ in range(len(replies) - len({turn["message"] for turn in turns if turn.get("message")})):
        yield Wrong.DOUBLED, "a reply"


def _check_reading(records: list[Json]) -> Iterator[tuple[Wrong, str]]:
    """The model makes one fact of each statement, which is stored together with its stretch."""
    read = [id for record in _of_type(records, "stretch") for id in record["stretch"]["sources"]]
    facts = [one["sources"][0] for one in _of_type(records, "fact") if one["producer"] == "reading"]
    said = (message for message in _of_type(records, "message") if message["role"] == "user")
    statements = {message["memory_id"] for message in said if message["text"].endswith(".")}
    for name, ids in (("stretch", read), ("fact", facts)):
        for id in _repeated(ids):
            yield Wrong.DOUBLED, f"the {name} of {id}"
    for id in sorted(statements.intersection(read).difference(facts)):
        yield Wrong.LOST, f"the fact of {id}"


def _repeated(values: Iterable[str]) -> list[str]:
    return [value for value, count in Counter(values).items() if count > 1]
