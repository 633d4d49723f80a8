"""Any number of realistic messages from few sentences, so that few need encoding."""

import random
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import count, cycle, islice
from pathlib import Path
from string import Formatter
from typing import NamedTuple

import numpy as np

from nca.eval.datasets import load
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.records import Message
from nca.memory_store.search.encoder import Encoder, Vectors
from nca.memory_store.text.sentences import UNSPLIT_CHARACTERS, pieces_to_encode, sentences

SENTENCES = 3000
SENTENCE_CHARACTERS = range(20, 200)
CONVERSATION_MESSAGES = 20
START = datetime(2021, 1, 1, tzinfo=UTC)

_FILLERS = {
    "who": "Ana, Luis, Priya, Tomas, Imogen, Kenji, Fatima, Oskar, Chloe, Dmitri, my sister, "
    "my manager, our neighbour, my dad, an old friend, my flatmate",
    "where": "Lisbon, Osaka, Leeds, Nairobi, Tallinn, the library, the harbour, the office, "
    "the market, the clinic, the allotment, the climbing gym, the old town, the airport",
    "thing": "bicycle, laptop, cello, sourdough starter, tent, camera, boiler, thesis, budget, "
    "bookshelf, van, aquarium, website, telescope, sewing machine, playlist, lease, greenhouse",
    "hobby": "running, pottery, chess, baking, birdwatching, yoga, sketching, rowing, gardening, "
    "salsa, woodwork, swimming, Portuguese, photography, knitting, volunteering",
    "when": "yesterday, last week, on Friday, this morning, two months ago, last summer, "
    "after work, over the weekend, the other day, during lunch",
    "how": "exhausting, wonderful, stressful, cheaper than expected, confusing, calming, "
    "a disaster, surprisingly easy, slow, worth the wait, noisy, inspiring",
}
_STATEMENTS = (
    "I went to {where} with {who} {when} and it was {how}.",
    "Fixing the {thing} {when} turned out to be {how}.",
    "I have been thinking about taking up {hobby} because {who} finds it {how}.",
    "We talked about the {thing} at {where}, but {who} wasn't convinced.",
    "Apparently {who} gave up {hobby} {when} to spend more time on the {thing}.",
    "Do you think {hobby} near {where} would be {how}?",
    "That sounds {how}, especially with the {thing} to worry about!",
    "I finally bought a second-hand {thing} from {who} {when}.",
    "The {hobby} class in {where} was {how}.",
)
_QUESTIONS = (
    "When did I go to {where} with {who}?",
    "What did {who} say about the {thing}?",
    "Why did I want to take up {hobby}?",
    "What happened to the {thing} last summer?",
    "Which hobbies has {who} tried in {where}?",
    "Where is my {hobby} class?",
)


class Material(NamedTuple):
    source: str
    sentences: Sequence[str]
    questions: Sequence[str]
    speakers: Sequence[str | None]


def material(file: Path | None, most: int = SENTENCES) -> Material:
    """Sentences and questions from a LoCoMo or LongMemEval file, or else generated."""
    chance = random.Random(0)
    if file is None:
        made = [
            [_filled(t, chance) for t in chance.choices(ts, k=SENTENCES)]
            for ts in (_STATEMENTS, _QUESTIONS)
        ]
        return Material("generated from templates", made[0], list(dict.fromkeys(made[1])), [None])
    dataset = load(file)
    said = [m for history in dataset.histories for m in history.messages if m.role == "user"]
    pieces = {m.text[a:b].strip() for m in said for a, b in sentences(m.text)}
    usable = sorted(s for s in pieces if len(s) in SENTENCE_CHARACTERS and s[-1] in ".!?")
    questions = [q.text for history in dataset.histories for q in history.questions]
    if not (usable and questions):
        raise InvalidInputError(f"{file} has too little text for a benchmark.")
    chance.shuffle(usable)
    chance.shuffle(questions)
    speakers = list(dict.fromkeys(m.speaker for m in said))
    return Material(f"from {dataset.name}", usable[:most], questions, speakers)


def messages(material: Material, apart: timedelta = timedelta(hours=8)) -> Iterator[Message]:
    """Endless, and in order of time. Each is one sentence, or enough to be encoded by sentence."""
    chance = random.Random(0)
    for number in count():
        conversation, place = divmod(number, CONVERSATION_MESSAGES)
        text = chance.choice(material.sentences)
        if chance.random() < 0.75:
            while len(pieces_to_encode(text)) == 1 or len(text) <= UNSPLIT_CHARACTERS:
                text += " " + chance.choice(material.sentences)
        yield Message(
            text=text,
            speaker=material.speakers[(2 * conversation + place % 2) % len(material.speakers)],
            at=START + apart * conversation + timedelta(minutes=place),
            conversation=str(conversation),
        )


def script(file: Path | None, turns: int) -> Iterator[str]:
    """Statements and questions by turns."""
    source = material(file)
    pairs = zip(cycle(source.sentences), cycle(source.questions))
    return islice((line for pair in pairs for line in pair), turns)


class Memoised:
    """The real encoder's vectors, each worked out once. For filling a store, never for timing."""

    def __init__(self, encoder: Encoder) -> None:
        self.name = encoder.name
        self.width = encoder.width
        self._encoder = encoder
        self._known: dict[str, Vectors] = {}

    def encode(self, texts: Sequence[str]) -> Vectors:
        texts = [text.strip() for text in texts]
        missing = list(dict.fromkeys(text for text in texts if text not in self._known))
        self._known.update(zip(missing, self._encoder.encode(missing), strict=True))
        return np.stack([self._known[text] for text in texts])


def _filled(template: str, chance: random.Random) -> str:
    slots = [slot for _, slot, _, _ in Formatter().parse(template) if slot]
    return template.format(**{slot: chance.choice(_FILLERS[slot].split(", ")) for slot in slots})
