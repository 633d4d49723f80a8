"""List the words that people write in lower case, so that a capital is not taken for a name.

Usage: python -m nca.eval.training.common_words GOEMOTIONS_DIR
"""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import typer

from nca.memory_store.text.entities import COMMON_WORDS

LEAST_USES = 2
LEAST_LOWER_CASE_SHARE = 0.7

_INSIDE_A_SENTENCE = re.compile(r"(?<=[a-zI,] )[A-Za-z][a-z]+\b")


def common_words(texts: Iterable[str]) -> list[str]:
    uses = Counter(word for text in texts for word in _INSIDE_A_SENTENCE.findall(text))
    return sorted(
        word
        for word, count in uses.items()
        if word.islower()
        and count >= LEAST_USES
        and count >= LEAST_LOWER_CASE_SHARE * (count + uses[word.capitalize()])
    )


def main(folder: Path) -> None:
    lines = (folder / "train.tsv").read_text("utf-8").splitlines()
    words = common_words(line.split("\t")[0] for line in lines)
    COMMON_WORDS.write_text("\n".join(words) + "\n", "utf-8")
    typer.echo(f"Wrote {len(words):,} words to {COMMON_WORDS}")


if __name__ == "__main__":
    typer.run(main)
