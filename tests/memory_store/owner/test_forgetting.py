import io
import sqlite3
import subprocess
import sys

import pytest

from nca.memory_store import MemoryStore, Message
from nca.memory_store.errors import NotFoundError, StorageError
from support.exports import jsonl

SECRET = "My locker code is 4417"


def exported(memory):
    memory.export(stream := io.BytesIO())
    return stream.getvalue()


def texts(memory):
    return [trace.text for trace in reversed(memory.memories().memories)]


def reply(text, conversation="default"):
    return Message(text=text, role="assistant", conversation=conversation)


@pytest.fixture
def server(knowledge):
    """Another process that has the file open, and recalls whatever it is sent."""
    program = (
        "import sys; from nca.memory_store import MemoryStore\n"
        "memory = MemoryStore.open(sys.argv[1])\n"
        "for query in sys.stdin: print([hit.text for hit in memory.recall(query)], flush=True)"
    )
    command = [sys.executable, "-c", program, knowledge.file.db.path]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:

        def recall(query):
            print(query, file=child.stdin, flush=True)
            return child.stdout.readline()

        yield recall


def test_a_forgotten_code_is_in_no_byte_while_a_server_has_the_file(
    memory, knowledge, talk, on_disk, server
):
    told = talk(SECRET, "Noted: 4417. Anything else?", thoughts="Their code is 4417.", cue="4417")
    memory.remember([Message(text=f"Errand number {n} is done.") for n in range(60)])
    hit = memory.recall("locker code")[0].model_dump(mode="json")
    asked = talk(
        "How do I open my locker?",
        "Happy to help. Dial 4-4-1-7.",
        sources=[told.message.id],
        thoughts="They said 4417. Keep it brief.",
        hits=[hit],
        kind="question",
    )
    memory.remember([reply("As I recall it was 4417.", "chat")])
    assert "4417" in server("locker code")
    epoch = knowledge.file.db.version().epoch

    assert memory.forget(told.message.id).redacted_replies == 3

    assert b"4417" not in on_disk()
    assert b"4417" not in exported(memory)
    assert "4417" not in server("locker code 4417") + str(memory.facts())
    assert knowledge.file.db.version().epoch > epoch
    assert memory.get(asked.reply.id).text == "Happy to help. [forgotten]"
    assert memory.recall("happy to help")[0].id == asked.reply.id
    assert knowledge.file.turns.get(told.key).inspection is None
    after = knowledge.file.turns.get(asked.key)
    assert after.deliberation == {"thoughts": "[forgotten] Keep it brief."}
    assert after.inspection["kind"] == "question"


def test_a_secret_in_ordinary_words_is_followed_from_reply_to_reply(memory, talk, on_disk):
    told = talk("I am allergic to peanuts", "I will keep peanuts in mind for any recipe.")
    first = talk(
        "Snack ideas?", "Fruit is fine. You must avoid peanuts.", sources=[told.message.id]
    )
    second = talk("Avoid what?", "Peanuts.", conversation="later", sources=[first.reply.id])
    memory.forget(told.message.id)
    assert b"peanut" not in on_disk()
    assert memory.get(first.reply.id).text == "Fruit is fine. [forgotten]"
    assert memory.get(second.reply.id).text == "[forgotten]"


@pytest.mark.parametrize(
    ("secret", "echo"),
    [
        ("The wifi password is quuxberry", "Try quuxberry."),
        ("My therapist is Dr Okonkwo", "You could ask Okonkwo about the dreams next week."),
        ("I was fired from the bakery", "Being fired from a bakery is hard on anyone."),
        ("Call me on 555 0142 987", "I have 5550142987 on file."),
        ("The door opens with 7731", "I saved it under PIN7731 in the notes."),
        ("我的猫叫豆腐", "你的猫叫豆腐。"),
        ("My sister Ana has cancer.", "Your sibling is battling a tumour."),
        ("I owe the bank 40,000 euros.", "You have a big loan to repay."),
    ],
)
def test_an_imported_reply_that_echoes_it_is_redacted(memory, secret, echo):
    chat = [Message(text=secret), reply("I see."), Message(text="Go on."), reply(echo)]
    said, *_ = memory.remember(chat)
    assert memory.forget(said).redacted_replies == 2
    assert texts(memory) == ["Go on.", "[forgotten]"]


def test_replies_that_merely_share_a_word_are_left_alone(memory, talk):
    (said,) = memory.remember([Message(text=f"{SECRET}. I like my work in Paris since 2019.")])
    unrelated = [
        "This code sorts a list.",
        "Paris hosted the games in 1924.",
        "It came out in 2019.",
    ]
    memory.remember(reply(text, "elsewhere") for text in unrelated)
    saw_it = "That should work, if you like. Here is the code that sorts a list."
    talk("Sort a list for me", saw_it, sources=[said])
    assert memory.forget(said).redacted_replies == 0
    assert texts(memory) == [*unrelated, "Sort a list for me", saw_it]


def test_a_greeting_in_it_is_not_hunted_down(memory):
    said = [Message(text="Wow, Nova! I passed my exam."), Message(text="Wow, thanks Nova")]
    first, *_ = memory.remember([*said, reply("Wow, Nova is a fine name for a boat.", "elsewhere")])
    assert memory.forget(first).redacted_replies == 0


def test_a_question_takes_its_answer_but_not_what_rests_on_another_memory(memory, talk):
    (said,) = memory.remember([Message(text=SECRET)])
    asked = talk("What is my locker code?", "Your locker code is 4417.", sources=[said])
    talk("Once more?", "The locker code is 4417.", sources=[said])
    memory.forget(asked.message.id)
    assert texts(memory) == [SECRET, "Once more?", "The locker code is 4417."]


def test_a_replaced_draft_of_it_goes_too(memory, talk, on_disk):
    memory._forgetting.withdraw_from(talk("My lokcer code is 4417", "Noted."))
    memory.forget(talk(SECRET, "Noted.").message.id)
    assert b"4417" not in on_disk()


def test_it_cannot_be_sent_again_but_can_be_said_anew(memory, knowledge):
    message = Message(text=SECRET, id="m1")
    (said,) = memory.remember([message])
    backup = exported(memory)
    memory.forget(said)

    assert len(memory.remember([message])) == 1
    for file in (backup, jsonl({"text": SECRET}), jsonl({"text": SECRET, "id": "m1"})):
        assert memory.import_file(io.BytesIO(file)).skipped == {"forgotten earlier": 1}
    assert texts(memory) == []
    assert knowledge.file.tombstones.was_forgotten(Message(text=f" {SECRET}\n"))
    assert not knowledge.file.tombstones.was_forgotten(Message(text=SECRET, conversation="new"))
    assert knowledge.file.tombstones.was_forgotten(
        Message(text=SECRET, conversation="new"), anywhere=True
    )

    memory.remember([Message(text=SECRET, id="m2")])
    assert texts(memory) == [SECRET]


def test_a_later_export_of_the_same_chat_brings_no_new_echo(memory, on_disk):
    secret = {"text": SECRET, "id": "1"}
    memory.import_file(io.BytesIO(jsonl(secret)))
    memory.forget(memory.memories().memories[0].id)
    memory.import_file(io.BytesIO(jsonl(secret, {"text": "It is 4417.", "role": "assistant"})))
    assert b"4417" not in on_disk()


def test_an_edit_keeps_the_id_and_the_old_text_never_returns(memory, talk, on_disk):
    told = talk(SECRET, "Lockers are handy. Your code is 4417.")
    backup = exported(memory)
    edited = memory.edit(told.message.id, "My locker code is 9052")
    assert (edited.id, edited.at) == (told.message.id, told.message.at)
    assert edited.temporal.edited_at is not None
    assert memory.import_file(io.BytesIO(backup)).stored == 0
    assert texts(memory) == ["My locker code is 9052"]
    assert memory.recall("locker code")[0].id == edited.id
    assert b"4417" not in on_disk()


def test_fixing_a_typo_takes_only_the_answer(memory, talk):
    told = talk("My lockr code is 4417", "Noted.")
    talk("Which was it?", "Your code is 4417.")
    memory.edit(told.message.id, SECRET)
    assert texts(memory) == [SECRET, "Which was it?", "Your code is 4417."]


def test_a_conversation_goes_with_its_name(memory, talk, on_disk):
    talk("Marguerite wants the house", "That is hard.", conversation="divorce-plans")
    talk("Plant tulips in autumn", "Will do.", conversation="garden")
    assert memory.forget_conversation("divorce-plans").memories == 2
    assert [one.name for one in memory.conversations()] == ["garden"]
    assert b"divorce" not in on_disk()
    assert b"marguerite" not in on_disk()
    with pytest.raises(NotFoundError, match="No conversation"):
        memory.forget_conversation("divorce-plans")


def test_forgetting_everything_leaves_a_working_empty_file(memory, talk, on_disk, server):
    talk("Marguerite works at DeepMind", "Good for her.", conversation="gossip", thoughts="Gossip.")
    memory.remember([Message(text=SECRET, speaker="Zebedee", id="source-one")])
    assert "4417" in server("locker code")
    assert memory.forget_all().memories == 3
    remains = on_disk()
    assert not [
        w for w in (b"marguerite", b"gossip", b"4417", b"zebedee", b"source-one") if w in remains
    ]
    assert server("locker code") == "[]\n"
    memory.remember([Message(text="My locker is the blue one")])
    assert "blue" in server("locker")


def test_one_unknown_id_forgets_nothing(memory):
    (said,) = memory.remember([Message(text=SECRET)])
    with pytest.raises(NotFoundError, match="nope"):
        memory.forget(said, "nope")
    assert texts(memory) == [SECRET]


def test_a_wipe_that_a_reader_blocks_is_reported_and_finished_later(memory, knowledge, on_disk):
    (said,) = memory.remember([Message(text=SECRET)])
    knowledge.file.db.read("PRAGMA busy_timeout = 10")
    reader = sqlite3.connect(knowledge.file.db.path, isolation_level=None)
    reader.execute("BEGIN").execute("SELECT * FROM messages").fetchall()
    with pytest.raises(StorageError, match="not wiped yet"):
        memory.forget(said)
    reader.close()
    MemoryStore.open(knowledge.file.db.path).close()
    assert b"4417" not in on_disk()
