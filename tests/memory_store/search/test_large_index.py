"""What only a large memory has, at a size that tests can afford: segments, and sifting."""

import random
import struct
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from nca.memory_store import Message
from nca.memory_store.search import sifting, stored_segments
from nca.memory_store.search.entries import terms_of
from nca.memory_store.search.matrix import matrices
from nca.memory_store.search.segment import NONE
from nca.memory_store.search.signs import Signs, signs_of

START = datetime(2026, 1, 5, tzinfo=UTC)
LINES = (
    "I sold the van yesterday.",
    "Which street?",
    "My beagle Biscuit is 4.",
    "Fine.",
    "The boiler leaks again. " * 40,
)


@pytest.fixture(autouse=True)
def small_segments(monkeypatch):
    monkeypatch.setattr(stored_segments, "ENTRIES", 16)
    monkeypatch.setattr(stored_segments, "STEP", 4)


def segments(memory):
    return memory._knowledge.file.db.value("SELECT count(*) FROM search_segments")


def described(memory, encoder):
    """All that ranking reads, by `seq`, so that the order of rows does not matter."""
    query = encoder.encode(["my dog"])
    with memory._knowledge.search.index.corpus() as corpus:
        seqs, sessions = np.append(corpus.seq.values, NONE), corpus.sessions
        compared = corpus.compared(np.arange(len(corpus)), query)
        ((passages, fullness),) = corpus.postings.matches(terms_of(["boiler"]))
        names = {number: name for name, number in corpus.speakers.items()}
        first_of_session = {}
        columns = [
            seqs[sessions.previous.values],
            seqs[sessions.next.values],
            [first_of_session.setdefault(*one) for one in zip(sessions.of.values, seqs)],  # noqa: B905
            [names.get(number) for number in corpus.speaker.values],
            *(getattr(corpus, name).values for name in ("said_at", "dated", "new_words", "asks")),
            compared.by_message(compared.cosines).round(4),
            corpus.by_message(corpus.agreement(query)),
            np.bincount(corpus.owner.values[passages], fullness, len(corpus)).round(4),
        ]
        return dict(zip(seqs[:-1].tolist(), zip(*columns, strict=True), strict=True))


@pytest.mark.parametrize("seed", range(2))
def test_segments_rows_and_a_following_reader_agree_whatever_happens(open_memory, encoder, seed):
    chance, memory, follower, ids = random.Random(seed), open_memory(), open_memory(), []
    knowledge = memory._knowledge
    for step in range(30):
        ids += memory.remember(
            Message(
                text=chance.choice(LINES),
                speaker=chance.choice(["Ana", "Ben", None]),
                conversation=chance.choice("abc"),
                at=START + timedelta(hours=step),
            )
            for _ in range(chance.randint(1, 5))
        )
        match chance.randrange(6):
            case 0:
                memory.forget(ids.pop(chance.randrange(len(ids))))
            case 1:
                memory.edit(chance.choice(ids), chance.choice(LINES))
            case 2:
                gone = knowledge.file.log.get(ids.pop(chance.randrange(len(ids))))
                memory._forgetting.withdraw([gone.seq])
        assert described(follower, encoder) == described(open_memory(), encoder)
    packed = described(open_memory(), encoder)
    assert segments(memory) > 3
    assert len(packed) == len(ids)
    knowledge.file.db.read("DELETE FROM search_segments")
    assert described(open_memory(), encoder) == packed


def test_a_packed_file_opens_without_reading_its_entries(open_memory, crowd):
    open_memory().remember(crowd[:63])
    memory, statements = open_memory(), []
    memory._knowledge.file.db._connection.set_trace_callback(statements.append)
    with memory._knowledge.search.index.corpus() as corpus:
        assert len(corpus) == 63
    assert not any("passages" in one or "FROM search_vectors WHERE" in one for one in statements)


def test_a_message_that_is_encoded_after_it_was_packed_is_found_by_meaning(open_memory, crowd):
    memory = open_memory()
    knowledge = memory._knowledge
    with knowledge.file.db.write():
        late, _ = knowledge.file.log.append(Message(text="My beagle is Biscuit."))
        knowledge.intake.admit([late])
    memory.remember(crowd[:20])
    assert segments(memory) == 2
    knowledge.intake.encode([late])
    assert open_memory().recall("What is my dog called?")[0].id == late.id


def test_forgetting_leaves_nothing_in_a_segment(memory, crowd, encoder, tmp_path):
    secret = Message(text="It is xylograph.", conversation="quokka", speaker="Zebedee")
    (id,) = memory.remember([secret])
    memory.remember(crowd[:40])
    hashed, signs = terms_of(["xylograph"]), signs_of(encoder.encode([secret.text]))
    traces = [b"quokka", b"Zebedee", struct.pack("<I", *hashed)]
    stored = memory._knowledge.file.db.read("SELECT * FROM search_segments")[0]
    assert all(trace in stored["names"].encode() + stored["terms"] for trace in traces)
    traces.append(stored["signs"][: signs.nbytes])
    memory.forget(id)
    data = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert [trace for trace in traces if trace in data] == []
    assert segments(memory) == 3


def test_an_emptied_memory_is_empty_to_a_reader_too(open_memory):
    reader, writer = open_memory(), open_memory()
    writer.remember("My van is white.")
    assert reader.recall("van")
    writer.forget_all()
    writer.remember("I keep bees.")
    assert reader.recall("van") == []


def test_signs_count_the_strong_dimensions_that_agree_with_the_nearest_query():
    vectors = np.random.default_rng(0).normal(size=(50, 100)).astype(np.float32)
    signs, queries = Signs(100, 0), vectors[:2]
    signs.extend(signs_of(vectors))
    strong = np.abs(queries).argsort(axis=1).argsort(axis=1) >= 45
    agreeing = ((vectors[:, None] > 0) == (queries > 0)) & strong
    assert signs.agreement(queries).tolist() == agreeing.sum(axis=2).max(axis=1).tolist()


@pytest.mark.parametrize(
    "question",
    [
        "What is my dog called?",
        "What is the code XK-4471 for?",
        "Which street did Ben name?",
        "What did I do on 3 January 2026?",
    ],
)
def test_sifting_keeps_the_best_of_a_full_ranking(open_memory, crowd, monkeypatch, question):
    for name, count in {"LIKELIEST": 8, "CLOSEST": 4, "WITH_NEIGHBOURS": 2}.items():
        monkeypatch.setattr(sifting, name, count)
    own = [
        Message(text="My beagle is Biscuit.", at=START, conversation="dog"),
        Message(text="The gate opens with XK-4471.", at=START, conversation="gate"),
        Message(text="Which street?", speaker="Ana", at=START, conversation="street"),
        Message(text="Elm.", speaker="Ben", at=START, conversation="street"),
        Message(text="I swam in the lake.", at=START - timedelta(days=2), conversation="swim"),
    ]
    exact = open_memory()
    ids = exact.remember([*own, *crowd[:140]])
    memory = open_memory(search={"exact_up_to": 1})
    (hit,) = memory.recall(question, limit=1)
    assert hit.id == exact.recall(question, limit=1)[0].id
    assert hit.id in ids[: len(own)]
    with memory._knowledge.search.index.corpus() as corpus:
        assert (matrices.get(corpus).row_of.values == NONE).any()


def test_open_memories_share_one_budget_for_vectors(open_memory, crowd, monkeypatch):
    monkeypatch.setattr(matrices, "most_bytes", 25 * 388)
    memories = [open_memory(name) for name in "abcd"]
    for memory in memories:
        memory.remember([Message(text="My beagle is Biscuit."), *crowd[:9]])
    for memory in memories * 2:
        assert memory.recall("What is my dog called?")[0].text == "My beagle is Biscuit."
    corpora = [memory._knowledge.search.index._loaded.corpus for memory in memories]
    assert sum(map(bool, map(matrices.get, corpora))) == 2
