import numpy as np
import pytest

from nca.memory_store import Message, NcaError
from nca.memory_store.search import hub
from nca.memory_store.search.encoder import MODELS, SentenceEncoder, load_encoder


def test_a_text_has_the_same_unit_vector_alone_and_in_a_batch():
    encoder = load_encoder("english")
    texts = ["", "lone \ud800", "[SEP]", *(f"word {n} " * n for n in range(1, 20))]
    together = encoder.encode(texts)
    assert together.dtype == np.float32
    assert np.allclose(np.linalg.norm(together, axis=1), 1)
    assert np.allclose(together[5], encoder.encode([texts[5]])[0], atol=1e-5)
    assert encoder.encode([]).shape == (0, encoder.width)


def test_changing_a_result_does_not_change_the_next():
    encoder = load_encoder("english")
    encoder.encode(["bees"])[:] = 0
    assert encoder.encode(["bees"]).any()


def test_a_vector_made_elsewhere_is_used_with_no_model_loaded():
    (vector,) = load_encoder("english").encode(["I keep bees."])
    without_model = SentenceEncoder(MODELS["english"]._replace(network=None))
    without_model.keep({"I keep bees.": vector.tobytes()})
    assert (without_model.encode(["I keep bees. ", "I keep bees."]) == vector).all()


def test_a_model_folder_that_cannot_be_written_gives_the_same_vectors(monkeypatch, tmp_path):
    mapped = load_encoder("english").encode(["wasps in the attic"])
    for name in ("tokenizer.json", "onnx/model.onnx"):
        (tmp_path / name.removeprefix("onnx/")).symlink_to(hub.fetch(MODELS["english"].repo, name))
    (tmp_path / "model.partial").write_text("in the way")
    monkeypatch.setattr(hub, "fetch", lambda _, name: tmp_path / name.removeprefix("onnx/"))
    private = SentenceEncoder(MODELS["english"]).encode(["wasps in the attic"])
    assert np.allclose(mapped, private, atol=1e-6)


def test_an_unknown_encoder_is_refused_with_the_choices():
    with pytest.raises(NcaError, match="english or multilingual"):
        load_encoder("klingon")


def test_damaged_model_files_are_explained(monkeypatch, tmp_path):
    (tmp_path / "damaged").write_text("not a model")
    monkeypatch.setattr("nca.memory_store.search.hub.fetch", lambda *_: tmp_path / "damaged")
    with pytest.raises(NcaError, match="may be damaged"):
        SentenceEncoder(MODELS["english"]).encode(["bees"])


def test_the_multilingual_encoder_recalls_across_languages(open_memory):
    memory = open_memory(encoder=load_encoder("multilingual"))
    lines = ["我的猫叫豆腐", "Ich arbeite als Krankenpfleger.", "Le train part à midi."]
    memory.remember(Message(text=line, conversation=line) for line in lines)
    assert memory.recall("我的宠物叫什么名字？")[0].text == lines[0]
    assert memory.recall("What is my job?")[0].text == lines[1]
    assert memory.recall("蒙古的首都是哪里？") == []
