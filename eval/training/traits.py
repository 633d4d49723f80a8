"""Train the head that tells what a sentence does.

Usage: python -m nca.eval.training.traits LONGMEMEVAL_S_FILE [--encoder NAME]

`traits.txt` has the labelled sentences. LongMemEval's chats (Wu et al., MIT) add everyday ones, in
which the rarer traits are taken to be absent. Its first histories are left for `nca eval subminds`.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from random import Random

import numpy as np
import typer
from platformdirs import user_cache_path

from nca.eval.datasets.files import load
from nca.eval.training.emotion import MOMENTS, is_held_out
from nca.eval.training.vectors import cached_vectors
from nca.memory_store.agent.sentences import Traits
from nca.memory_store.agent.traits import grams, head_path
from nca.memory_store.search.encoder import Vectors, load_encoder
from nca.memory_store.text.sentences import is_question, split

SENTENCES = Path(__file__).parent / "traits.txt"
OF_A_REPLY = ("claim", "act")
OF_A_MESSAGE = tuple(name for name in Traits._fields if name not in OF_A_REPLY)
HISTORIES_LEFT = 20
HISTORIES_READ = 12
EVERYDAY_SENTENCES = 2500
# Some of them do have the trait, so each counts for little.
EVERYDAY_WEIGHT = 0.3
JOINTS = (", ", " and ", ", so ", ", but ")
JOININGS = 3
JOINED_WEIGHT = 0.3

FEWEST_USES = 2
VECTOR_SCALE = 1.5
WORDING_SCALE = 0.4
# Traits are rare, and a head that doubts every one of them finds nothing.
POSITIVE_WEIGHT = 3.0
STEPS = 200
LEARNING_RATE = 0.1

# A sentence, the traits that it is known to have or lack, and its weight.
Example = tuple[str, dict[str, bool], float]


def labelled() -> list[Example]:
    examples: list[Example] = []
    known: dict[str, bool] = {}
    for line in SENTENCES.read_text("utf-8").splitlines():
        if line.startswith("["):
            labels = line.strip("[]").split()
            judged = OF_A_REPLY if "reply" in labels else OF_A_MESSAGE
            known = {name: name in labels for name in judged if f"{name}?" not in labels}
            if "low" in labels:
                del known["heavy"]
        elif line and not line.startswith("#"):
            examples.append((line, known, 1.0))
    return examples


def moments() -> list[Example]:
    lines = [line for line in MOMENTS.read_text("utf-8").splitlines() if not line.startswith("#")]
    heavy = {"heavy": True, "task": False, "detail": False}
    return [
        (text, heavy if charge == "1" else {"heavy": False, "low": False}, 1.0)
        for charge, _, text in (line.split("\t") for line in lines)
        if not is_held_out(text)
    ]


def joined(examples: list[Example]) -> list[Example]:
    """People run clauses together, and a sentence has a trait if either of its clauses does."""
    random, made = Random(0), []
    for text, known, _ in examples * JOININGS:
        alike = [one for one in examples if ("claim" in one[1]) == ("claim" in known)]
        other, its, _ = random.choice(alike)
        first, second = random.sample([text, other], 2)
        rest = second if second.startswith(("I ", "I'")) else second[0].lower() + second[1:]
        both = {name: known[name] or its[name] for name in known.keys() & its.keys()}
        both |= {name: True for name, has in (*known.items(), *its.items()) if has}
        both.pop("task", None)
        made.append((first.rstrip(".!?") + random.choice(JOINTS) + rest, both, JOINED_WEIGHT))
    return made


def everyday(path: Path) -> list[Example]:
    histories = load(path, HISTORIES_LEFT + HISTORIES_READ).histories[HISTORIES_LEFT:]
    messages = [message for history in histories for message in history.messages]

    def sample(texts: Iterable[str]) -> list[str]:
        short = sorted({text for text in texts if len(text) < 300})
        return Random(0).sample(short, min(len(short), EVERYDAY_SENTENCES))

    def absent(text: str) -> dict[str, bool]:
        rare = ("low", "trouble", "firm", "lasting", "due", "changed", "other", "detail", "heavy")
        return dict.fromkeys((*rare, "own", "intent") if is_question(text) else rare, False)

    said = sample(s for m in messages if m.role == "user" for s in split(m.text)[:6])
    replied = sample(s for m in messages if m.role != "user" for s in split(m.text)[:5])
    return [
        *((text, absent(text), EVERYDAY_WEIGHT) for text in said),
        *((text, dict.fromkeys(OF_A_REPLY, False), EVERYDAY_WEIGHT) for text in replied),
    ]


def fit(inputs: Vectors, wanted: Vectors, weights: Vectors) -> Vectors:
    """Adam on every trait's weighted cross-entropy at once, with an L2 penalty of 1.

    The last input is the bias.
    """
    fitted, mean, square = np.zeros((3, inputs.shape[1], wanted.shape[1]), np.float32)
    for step in range(STEPS):
        odds = (1 + np.tanh(inputs @ fitted / 2)) / 2
        gradient = inputs.T @ (weights * (odds - wanted))
        gradient[:-1] += fitted[:-1]
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient**2 - square)
        fitted -= LEARNING_RATE * (1 - step / STEPS) * mean / (np.sqrt(square) + 1e-8)
    return np.asarray(fitted)


def main(file: Path, encoder: str = "english") -> None:
    model, own = load_encoder(encoder), labelled()
    groups = (own, moments(), joined(own), everyday(file))
    cache = user_cache_path("nca") / "training"
    vectors = np.concatenate([cached_vectors([e[0] for e in g], model, cache) for g in groups])
    examples = [example for group in groups for example in group]
    uses = Counter(gram for text, _, _ in own for gram in grams(text))
    vocabulary = sorted(gram for gram, count in uses.items() if count >= FEWEST_USES)
    wordings = (grams(text) for text, _, _ in examples)
    worded = np.array([[gram in held for gram in vocabulary] for held in wordings], np.float32)
    ones = np.ones(len(examples), np.float32)
    inputs = np.column_stack((VECTOR_SCALE * vectors, WORDING_SCALE * worded, ones))
    wanted = np.array([[k.get(n, 0) for n in Traits._fields] for _, k, _ in examples], np.float32)
    weights = np.array([[w * (n in k) for n in Traits._fields] for _, k, w in examples], np.float32)
    weights *= 1 + (POSITIVE_WEIGHT - 1) * wanted
    fitted = fit(inputs, wanted, weights)
    np.savez_compressed(
        head_path(model.name),
        grams=np.array(vocabulary, str),
        of_vector=(VECTOR_SCALE * fitted[: model.width]).astype(np.float16),
        of_wording=(WORDING_SCALE * fitted[model.width : -1]).astype(np.float16),
        bias=fitted[-1],
    )


if __name__ == "__main__":
    typer.run(main)
