"""Forgetting goes by where a reply's words could have come from."""

import io
import threading

import pytest

from nca.memory_store import MemoryStore, Message
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.forgetting import repeats, still_said
from nca.memory_store.search.encoder import load_encoder
from support.exports import jsonl

ILL = "My sister Ana has cancer."
ELSEWHERE = ["Ana loves sailing.", "I gave ten euros to cancer research."]


def texts(memory):
    return [trace.text for trace in reversed(memory.memories().memories)]


def chat(conversation, *said):
    roles = ("user", "assistant")
    return [
        Message(text=text, role=roles[n % 2], conversation=conversation)
        for n, text in enumerate(said)
    ]


def test_the_answer_goes_whole_though_its_words_are_said_elsewhere(memory, talk):
    told = talk(ILL, "I am so sorry that Ana has cancer. How are you holding up?")
    memory.remember(Message(text=text) for text in ELSEWHERE)
    forgotten = memory.forget(told.message.id)
    assert (forgotten.memories, forgotten.redacted_replies) == (1, 1)
    assert texts(memory) == ELSEWHERE


def test_a_regenerated_answer_goes_too(memory, talk, on_disk):
    told = talk(ILL, "Oncologists are kind.")
    memory._forgetting.withdraw([told.reply.seq])
    memory.remember([Message(text="How dreadful.", role="assistant", conversation="chat")])
    assert memory.forget(told.message.id).redacted_replies == 2
    assert b"oncologist" not in on_disk()


def test_with_everything_in_the_prompt_only_its_echoes_go(memory, talk):
    said = memory.remember(Message(text=text) for text in [ILL, *ELSEWHERE])
    innocent = [
        "Ana loves sailing, so a boat trip would suit her.",
        "Your gift to cancer research was kind.",
        "Your sister would enjoy a book.",
        "Boil the pasta for nine minutes.",
    ]
    telling = ["Since Ana has cancer, keep it short.", "Your sister is seriously ill."]
    later = talk("Gift ideas?", " ".join([*innocent, *telling]), sources=said)
    memory.forget(said[0])
    assert memory.get(later.reply.id).text == " ".join([*innocent, "[forgotten]"])


def test_a_corrected_name_is_nowhere(memory, talk, on_disk):
    told = talk("I work at Deloitte", "Deloitte is a big firm.")
    later = talk(
        "A bio, please",
        "You are a consultant at Deloitte. You enjoy your work.",
        conversation="later",
        sources=[told.message.id],
    )
    memory.edit(told.message.id, "I work at Siemens")
    assert b"deloitte" not in on_disk()
    assert memory.get(later.reply.id).text == "[forgotten] You enjoy your work."


@pytest.mark.parametrize(
    ("reply", "forgotten"),
    [
        ("To release, bump the version, run the tests, and tag the commit.", "Run the tests."),
        ("Postgres listens on 5432.", "My database is on port 5432."),
        ("Moussaka takes an hour.", "I had moussaka."),
    ],
)
def test_what_cannot_have_drawn_on_it_is_untouched(memory, talk, reply, forgotten):
    talk("Any advice?", reply, conversation="older")
    talk("Any advice?", reply, conversation="its own")
    (said,) = memory.remember([Message(text=forgotten, conversation="its own")])
    talk("Any advice?", reply, conversation="newer")
    memory.remember(chat("imported", "Any advice?", reply))
    assert memory.forget(said).redacted_replies == 0
    assert texts(memory) == ["Any advice?", reply] * 4


def test_of_several_each_is_sought_only_where_it_was_seen(memory, talk):
    first = talk(ILL, "I am sorry.")
    between = talk("Which port?", "Postgres listens on 5432.")
    last = talk("My database is on port 5432.", "Noted.")
    memory.forget(first.message.id, last.message.id)
    assert texts(memory) == [between.message.text, between.reply.text]


def test_a_turn_that_only_thought_of_it_passes_it_on(memory, talk):
    (said,) = memory.remember([Message(text=ILL)])
    talk("Shall I travel?", "Better not.", sources=[said], thoughts="Ana has cancer.")
    why = talk("Why?", "Because Ana has cancer.")
    memory.forget(said)
    assert memory.get(why.reply.id).text == "[forgotten]"


def test_a_line_that_cites_it_goes_from_a_later_inspection(memory, knowledge, talk):
    (said,) = memory.remember([Message(text=ILL)])
    cues = [{"text": "Tread gently.", "sources": [said]}, {"text": "Be brief.", "sources": []}]
    later = talk("Hello", "Hello.", sources=[said], cues=cues)
    memory.forget(said)
    assert knowledge.file.turns.get(later.key).inspection == {"cues": cues[1:]}


@pytest.mark.parametrize(
    ("secret", "echo", "innocent"),
    [
        (ILL, "Deine Schwester hat Krebs.", "Die Nudeln kochen neun Minuten."),
        (ILL, "你的姐姐得了癌症。", "今天天气很好。"),
        ("Me despidieron de la panadería.", "You were fired from the bakery.", "Trains run late."),
        ("我的猫叫豆腐", "你家小猫的名字是豆腐。", "我的狗喜欢跑步。"),
    ],
)
def test_an_echo_in_another_language_goes(memory, secret, echo, innocent):
    said, *_ = memory.remember(chat("c", secret, "Oh.", "And?", echo, "More?", innocent))
    memory.forget(said)
    assert texts(memory) == ["And?", "[forgotten]", "More?", innocent]


class Watched:
    """The real encoder, which calls `watch` first."""

    def __init__(self):
        self._real = load_encoder("english")
        self.name, self.width = self._real.name, self._real.width
        self.watch = lambda texts: None

    def encode(self, texts):
        self.watch(texts)
        return self._real.encode(texts)


def test_others_can_write_while_it_judges_and_what_they_write_is_judged_too(tmp_path):
    encoder = Watched()
    with (
        MemoryStore.open(tmp_path / "m.db", encoder=encoder) as memory,
        MemoryStore.open(tmp_path / "m.db") as other,
    ):
        said, *_ = memory.remember(chat("c", ILL, "Oh.", "And?", "Trains run late."))

        def write_once(texts):
            encoder.watch = lambda texts: None
            writer = threading.Thread(
                target=other.remember, args=[chat("c", "So?", "Ana has cancer.")]
            )
            writer.start()
            writer.join()

        encoder.watch = write_once
        memory.forget(said)
        assert texts(memory) == ["And?", "Trains run late.", "So?", "[forgotten]"]


def test_a_failing_encoder_does_not_stop_it(tmp_path):
    encoder = Watched()
    with MemoryStore.open(tmp_path / "m.db", encoder=encoder) as memory:
        said, *_ = memory.remember(chat("c", ILL, "Oh.", "And?", "Ana has cancer. Rest well."))
        encoder.watch = lambda texts: 1 / 0
        memory.forget(said)
        assert texts(memory) == ["And?", "[forgotten] Rest well."]


def test_a_long_log_is_not_encoded_line_by_line(tmp_path):
    encoder, encoded = Watched(), []
    log = " ".join(f"Order {n} was shipped to the depot." for n in range(10_000, 15_000))
    with MemoryStore.open(tmp_path / "m.db", encoder=encoder) as memory:
        replies = "Order 14999 has left. Trains run late."
        said, *_ = memory.remember(chat("c", log, "Read.", "And?", replies))
        encoder.watch = encoded.extend
        memory.forget(said)
        assert texts(memory) == ["And?", "[forgotten] Trains run late."]
        assert len(encoded) < 300


def test_far_into_a_long_history_a_paraphrase_still_goes(memory, monkeypatch):
    monkeypatch.setattr(repeats, "ALL_COMPARED", 0)
    aside = "Knead the dough, and let it rise. " * 20 + "Your sister is seriously ill."
    said, *_ = memory.remember(
        chat("c", ILL, "Oh.", "And?", "Your sibling is battling a tumour.", "Bread?", aside)
    )
    assert memory.forget(said).redacted_replies == 3


@pytest.mark.parametrize("elsewhere", ["My PIN4417 is old.", "Dial 44 17.", "Is it ４４１７?"])
@pytest.mark.parametrize("most_numbers", [0, 10])
def test_a_number_is_no_secret_if_it_stays_in_another_spelling(
    memory, monkeypatch, elsewhere, most_numbers
):
    monkeypatch.setattr(still_said, "MOST_NUMBERS", most_numbers)
    reply = "Flight 4417 lands at noon in the rain."
    said, *_ = memory.remember(chat("c", "My gym locker opens with 4417.", "Ok.", "And?", reply))
    memory.remember([Message(text=elsewhere)])
    memory.forget(said)
    assert reply in texts(memory)


def test_forgetting_reads_no_more_rows_in_a_larger_memory(memory, knowledge, talk, monkeypatch):
    db, counts = knowledge.file.db, []
    read = db.read

    def counted(*arguments):
        counts[-1] += len(rows := read(*arguments))
        return rows

    def told(name):
        said = talk(ILL, "I am so sorry.", conversation=name).message
        talk("And?", "Your sibling is battling a tumour. Ana needs rest.", conversation=name)
        return said.id

    def forget(said):
        memory.recall(ILL)
        counts.append(0)
        with monkeypatch.context() as patch:
            patch.setattr(db, "read", counted)
            assert memory.forget(said).redacted_replies == 2

    def grow(start):
        for n in range(start, start + 40):
            talk("The bus was late.", "Try the tram.", conversation=f"commute {n}")

    said = told("first")
    grow(0)
    forget(said)
    said = told("second")
    grow(40)
    grow(80)
    forget(said)
    assert counts[1] <= counts[0] + 10


def test_an_undone_import_leaves_no_tombstones_and_can_be_imported_again(memory):
    file = jsonl({"text": ILL}, {"text": "I am sorry.", "role": "assistant"})
    report = memory.import_file(io.BytesIO(file))
    assert memory.forget_import(report.id).memories == 2
    assert memory.import_file(io.BytesIO(file)).stored == 2


LIFE = {
    "ill": ILL,
    "chemo": "She starts treatment on Monday.",
    "vet": "My brother Luis is a vet.",
    "sails": "Ana loves sailing.",
    "anna": "Anna from accounts is leaving.",
    "split": "My husband and I are splitting up.",
    "pasta": "I had pasta for dinner.",
}


@pytest.mark.parametrize(
    ("subject", "found"),
    [
        ("Ana", "ill chemo sails"),
        ("ana", "ill chemo sails"),
        ("my sister Ana", "ill chemo sails"),
        ("Ana's illness", "ill chemo"),
        ("my divorce", "split"),
        ("Zebedee", ""),
    ],
)
def test_a_subject_is_previewed_and_nothing_is_erased(memory, subject, found):
    memory.remember(Message(text=text) for text in LIFE.values())
    assert [one.text for one in memory.about(subject)] == [LIFE[key] for key in found.split()]
    assert texts(memory) == list(LIFE.values())


def test_a_reply_is_listed_only_if_it_would_outlast_the_rest(memory, on_disk):
    memory.remember(chat("a", ILL, "Poor Ana.", "Dinner?", "Make soup. Ana may like it."))
    memory.remember(chat("b", "Who should I ring?", "Ring Ana."))
    found = memory.about("Ana")
    assert [one.text for one in found] == [ILL, "Ring Ana."]
    memory.forget(*(one.id for one in found))
    assert texts(memory) == ["Dinner?", "Make soup. [forgotten]", "Who should I ring?"]


@pytest.mark.parametrize("subject", ["", "it", "?"])
def test_a_subject_needs_a_word(memory, subject):
    with pytest.raises(InvalidInputError, match="subject"):
        memory.about(subject)
