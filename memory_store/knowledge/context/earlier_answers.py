"""Finding the earlier times that a question was asked, and what was answered."""

from nca.memory_store.records import LoggedMessage
from nca.memory_store.search.column import best
from nca.memory_store.search.search import Search
from nca.memory_store.text.words import content_words

SAME_MEANING = 0.9
# "My dog's name" lies this near to "my cat's name", so here the words must agree as well.
NEAR_MEANING = 0.7
MOST_CANDIDATES = 12


def earlier_answers(search: Search, question: LoggedMessage) -> list[LoggedMessage]:
    """Oldest first."""
    vector = search.vectors.of([question.seq]).get(question.seq)
    words = set(content_words(question.text))
    if vector is None or not words:
        return []
    with search.index.corpus() as corpus:
        rows, likeness = corpus.nearest(vector[None], corpus.by_user.values)
        near = best(likeness * (likeness >= NEAR_MEANING), MOST_CANDIDATES)
        seqs = corpus.seq.values[rows[near]].tolist()
    nearest = dict(zip(seqs, likeness[near].tolist(), strict=True))
    askings = [
        earlier
        for earlier in search.file.log.by_seq(nearest.keys() - {question.seq})
        if earlier.at <= question.at
        and _same(words, set(content_words(earlier.text)), nearest[earlier.seq])
    ]
    following = [next(iter(search.file.log.after(asking, 1)), None) for asking in askings]
    return sorted((m for m in following if m and m.role == "assistant"), key=lambda m: m.at)


def _same(words: set[str], earlier: set[str], likeness: float) -> bool:
    return words == earlier or (likeness >= SAME_MEANING and len(words ^ earlier) <= 2)
