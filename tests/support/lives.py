"""A made-up life to sleep on, and a memory whose clock can be moved."""

import asyncio
import io
import subprocess
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from nca.memory_store import MemorySettings, MemoryStore, Message
from nca.memory_store.async_store import AsyncMemoryStore
from nca.memory_store.knowledge.context.records import ContextRequest, Conversation, joined
from nca.memory_store.knowledge.sleep.run import sleep
from nca.memory_store.search.encoder import load_encoder

RUNNING = [
    Message(text="I signed up for a 5K in May.", at="2026-01-12", conversation="january"),
    Message(text="Did my first five-mile run today!", at="2026-03-03", conversation="march"),
    Message(
        text="My wife cycled alongside me this morning while I did my miles.",
        at="2026-04-20",
        conversation="april",
    ),
]
_ERRANDS = [
    "How do I fix the {} error in my Python script?",
    "Can you suggest a recipe that uses {}?",
    "Please draft an email to the landlord about the {}.",
    "Explain the history of {} to me.",
    "What is a good novel about {}?",
]
_SUBJECTS = [
    "import syntax timeout index memory key encoding recursion",
    "leeks lentils salmon tofu quinces barley mussels paneer",
    "boiler deposit gutters damp lease parking doorbell bins",
    "Byzantium Peru printing jazz Venice coinage Carthage telegraphy",
    "spies sailors monks robots pirates detectives witches orphans",
]


def errands(rounds=1):
    """Forty unrelated requests a round."""
    texts = [
        errand.format(subject)
        for errand, subjects in zip(_ERRANDS, _SUBJECTS, strict=True)
        for subject in subjects.split()
    ]
    start = datetime(2026, 1, 1, tzinfo=UTC)
    return [
        Message(text=text, at=start + timedelta(days=n % 140), conversation=f"errand {n % 17}")
        for n, text in enumerate(texts * rounds)
    ]


def chatter():
    """The same requests, each with a long reply, and each four times."""
    reply = "There are several ways to go about that, and each has its own merits. " * 6
    return [
        message
        for asked in errands(4)
        for message in (asked, asked.model_copy(update={"role": "assistant", "text": reply}))
    ]


def fill_with_chatter(path):
    """Call before the file is opened."""
    path.write_bytes(_chatter_file())


@cache
def _chatter_file():
    with TemporaryDirectory() as folder:
        with MemoryStore.open(path := Path(folder) / "m.db") as memory:
            memory.remember(chatter())
        return path.read_bytes()


class Life(MemoryStore):
    def __init__(self, folder, **settings):
        self.now = datetime(2026, 6, 1, tzinfo=UTC)
        encoder = load_encoder("english")
        super().__init__(folder / "m.db", MemorySettings(**settings), encoder, lambda: self.now)
        self.knowledge = self._knowledge
        self.awaited = AsyncMemoryStore(self)

    def say(self, text, at=None, **fields):
        return self.remember([Message(text=text, at=at, **fields)])[0]

    def wait(self, **span):
        self.now += timedelta(**span)

    def sleep(self, ask=None, **options):
        return asyncio.run(sleep(self.awaited.sleeping, ask, self.now, **options))

    def exported(self, format="memory-md"):
        self.export(stream := io.BytesIO(), format=format)
        return stream.getvalue().decode()

    def load(self, text, encoding="utf-8"):
        return self.import_file(io.BytesIO(text.encode(encoding)))

    def opening(self, conversation="chat", tokens=8000):
        """The memory that a conversation's prompts begin with."""
        request = ContextRequest(
            at=self.now, tokens=tokens, conversation=Conversation(name=conversation)
        )
        return joined(self._contexts.build(request).opening)

    def held(self):
        return [fact.text for fact in self.facts()]

    def on_disk(self):
        """Read by another process: closing a file drops our locks."""
        return subprocess.check_output(
            ["cat", *self.knowledge.file.db.path.parent.iterdir()]
        ).lower()


def answering(**answers):
    """An `Ask` that gives each prompt its answer, or raises it. `asked` holds the calls."""

    async def ask(prompt, shape, tokens=0, /, **values):
        ask.asked.append((prompt, *values.values()))
        answer = answers.get(prompt, "")
        answer = answer(*values.values()) if callable(answer) else answer
        if isinstance(answer, Exception):
            raise answer
        return shape(**dict.fromkeys(shape.model_fields, answer))

    ask.asked = []
    return ask
