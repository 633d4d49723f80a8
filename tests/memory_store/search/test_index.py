import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from nca.memory_store import Message
from nca.memory_store.search.encoder import unit
from nca.memory_store.search.entries import terms_of


class Altered:
    """The real encoder in another space, or failing on a word."""

    def __init__(self, encoder, name=None, width=384, fails_on=None, error=RuntimeError):
        self.name, self.width, self.seen = name or encoder.name, width, []
        self.encoder, self.fails_on, self.error = encoder, fails_on, error

    def encode(self, texts):
        if self.fails_on is not None and any(self.fails_on in text for text in texts):
            raise self.error
        self.seen += texts
        vectors = self.encoder.encode(texts)
        return (
            vectors if self.name == self.encoder.name else unit(vectors[:, ::-1][:, : self.width])
        )


def texts(hits):
    return [hit.text for hit in hits]


def test_a_message_that_the_encoder_fails_on_is_found_by_words_and_finished_later(
    open_memory, encoder
):
    flaky = Altered(encoder, fails_on="Biscuit")
    memory = open_memory(encoder=flaky)
    lines = ["It rains.", "Tea is ready.", "My beagle is Biscuit.", "Trains are late.", "I sew."]
    memory.remember(Message(text=line) for line in lines)
    assert memory._knowledge.file.log.count() == 5
    assert memory._knowledge.file.pending.count("encode") == 1
    assert memory.recall("How old is the beagle?")[0].text == lines[2]

    flaky.fails_on = None
    memory._knowledge.file.pending.release("encode", [3])
    assert memory.recall("What is my dog called?")[0].text == lines[2]
    assert memory._knowledge.file.pending.count("encode") == 0


def test_with_a_dead_encoder_recall_works_by_words(open_memory, encoder):
    open_memory().remember([Message(text="The spare key is in the shed."), Message(text="I sew.")])
    memory = open_memory(encoder=Altered(encoder, fails_on=""))
    assert texts(memory.recall("Where did I hide the key?")) == ["The spare key is in the shed."]


@pytest.mark.parametrize("width", [384, 256])
def test_another_encoder_is_noticed_and_the_store_is_re_encoded(
    open_memory, encoder, small_talk, width, capsys
):
    open_memory().remember([Message(text="My beagle is Biscuit."), *small_talk])
    memory = open_memory(encoder=Altered(encoder, "other", width))
    assert memory._knowledge.search.vectors.of([1]) == {}
    assert memory.recall("What is my dog called?")[0].text == "My beagle is Biscuit."
    assert "Re-encoding 41 memories" in capsys.readouterr().err
    assert memory._knowledge.search.vectors.of([1])[1].shape == (width,)


def test_an_interrupted_re_encoding_resumes(open_memory, encoder, crowd):
    open_memory().remember([Message(text="My beagle is Biscuit."), *crowd[:199]])
    with pytest.raises(KeyboardInterrupt):
        stopping = Altered(encoder, "other", fails_on="Biscuit", error=KeyboardInterrupt)
        open_memory(encoder=stopping).recall("dog")
    resumed = Altered(encoder, "other")
    hits = open_memory(encoder=resumed).recall("What is my dog called?")
    assert hits[0].text == "My beagle is Biscuit."
    assert len(resumed.seen) < 100


def test_an_encoder_that_cannot_run_leaves_the_old_vectors(open_memory, encoder):
    memory = open_memory()
    memory.remember([Message(text="My beagle is Biscuit.")])
    assert open_memory(encoder=Altered(encoder, "other", fails_on="")).recall("beagle")
    assert list(memory._knowledge.search.vectors.of([1])) == [1]


def test_a_reader_follows_what_another_writer_adds_edits_and_forgets(open_memory):
    reader, writer = open_memory(), open_memory()
    _, second = writer.remember(
        [Message(text="Which street?", speaker="Ana"), Message(text="Elm.", speaker="Ben")]
    )
    (third,) = writer.remember([Message(text="My van is white.")])
    assert reader.recall("van")[0].text == "My van is white."
    writer.edit(second, "Quince.")
    writer.forget(third)
    assert "My van is white." not in texts(reader.recall("van"))
    assert reader.recall("Which street did Ben name?")[0].text == "Quince."


def test_a_rolled_back_message_does_not_stay_in_the_cache(memory):
    memory.remember([Message(text="I keep bees.")])
    with pytest.raises(ZeroDivisionError), memory._knowledge.file.db.write():
        memory.remember([Message(text="My van is white.")])
        assert memory.recall("van")
        raise ZeroDivisionError
    memory.remember([Message(text="The boiler leaks.")])
    assert memory.recall("van") == []
    assert texts(memory.recall("boiler")) == ["The boiler leaks."]


def test_threads_write_and_recall_at_once(memory):
    def converse(number):
        memory.remember(
            [Message(text=f"Parcel {number + 1000} arrived.", conversation=str(number))]
        )
        return memory.recall(str(number + 1000))[0].text

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(converse, range(24))) == [
            f"Parcel {number + 1000} arrived." for number in range(24)
        ]


def test_forgetting_leaves_neither_words_nor_their_hashes(memory, tmp_path):
    text = "The password is xylograph, since last Wednesday. " + "Do not tell anyone at all. " * 3
    (id,) = memory.remember([Message(text=text)])
    traces = [b"xylograph", b"Wednesday", struct.pack("<I", *terms_of(["xylograph"]))]

    def left():
        data = b"".join(file.read_bytes() for file in tmp_path.iterdir())
        return [trace for trace in traces if trace in data]

    assert left() == traces
    memory.forget(id)
    assert left() == []
    assert memory._knowledge.file.db.value("SELECT count(*) FROM sentence_vectors") == 0


def test_a_message_has_one_vector_and_the_dates_of_its_events(open_memory, encoder):
    memory = open_memory(timezone="Asia/Tokyo")
    text = "I ran a 5K yesterday."
    memory.remember([Message(text=text, at="2026-03-10T20:00Z")])
    search = memory._knowledge.search
    assert np.dot(search.vectors.of([1, 99])[1], encoder.encode([text])[0]) > 0.999
    (span,) = search.events.of([1, 99])[1]
    assert (span.phrase, span.start.isoformat()) == ("yesterday", "2026-03-10T00:00:00+09:00")
