"""Tells the hits that answer a question from those that only look as if they do."""

import re

from nca.memory_store.knowledge.context.found import is_linked
from nca.memory_store.records import Hit
from nca.memory_store.search.question import asks_about_self, is_echoed_by
from nca.memory_store.search.search import Search
from nca.memory_store.text.asking import only_asks
from nca.memory_store.text.roles import is_about_another

# In log-odds: how much better another speaker's words must match than the named one's.
MISATTRIBUTION_MARGIN = 1.0
# The cosine with the question under which a hit is a near miss.
CLOSE = 0.33
# The same, for a hit that repeats the question's own words.
CLOSE_IF_ECHOED = 0.2
# A longer message's vector blends several subjects, and says little about any one.
BRIEF_WORDS = 30
# Where no hit is close as a whole, so many of the best are judged clause by clause.
BY_CLAUSE = 3
# The best of several clauses comes close by chance more often than one message does.
CLAUSE_MARGIN = 0.05

_NOT_OF_THE_TEXT = {"speaker", "relevance", "prior", "era"}
_BETWEEN_CLAUSES = re.compile(r"[,;.]? (?:and|but) |[;.] ")


def mistaken_for(hits: list[Hit]) -> str | None:
    """Asked which song Ana loves, a model names the one that Ben said he loves."""

    def match(hit: Hit) -> float:
        return sum(part for name, part in hit.why.items() if name not in _NOT_OF_THE_TEXT)

    named = [hit for hit in hits if hit.why.get("speaker")]
    others = [hit for hit in hits if hit.role == "user" and hit.why.get("personal")]
    best = max((*named, *others), key=match, default=None)
    if best and named and match(best) - max(map(match, named)) > MISATTRIBUTION_MARGIN:
        return named[0].speaker
    return None


def without_near_misses(search: Search, question: str, hits: list[Hit]) -> list[Hit]:
    of_own_words = "you" in question.lower().split()
    hits = [
        hit
        for hit in hits
        if (hit.role != "assistant" or of_own_words)
        and not only_asks(hit.passage)
        and not is_about_another(question, hit.passage)
    ]
    # "What do you know about me?" has no subject to be close to.
    if not hits or asks_about_self(question):
        return hits
    seqs = search.file.log.seqs_of(hit.id for hit in hits)
    vectors = search.vectors.of(seqs.values())
    (asked,) = search.vectors.embed([question])
    cosines = {id: vectors[seq] @ asked for id, seq in seqs.items() if seq in vectors}

    def has_a_close_clause(hit: Hit) -> bool:
        """The vector of "My wife is Ana and I live in Leeds" is close to neither subject."""
        clauses = _BETWEEN_CLAUSES.split(hit.text) if len(hit.text.split()) <= BRIEF_WORDS else []
        best = (search.vectors.embed(clauses) @ asked).max() if len(clauses) > 1 else -1
        return bool(best >= CLOSE + CLAUSE_MARGIN)

    def is_close(hit: Hit) -> bool:
        """A few more words on another subject can draw an answer's vector well away."""
        cosine = cosines.get(hit.id, -1)
        return cosine >= CLOSE or (
            cosine >= CLOSE_IF_ECHOED and is_echoed_by(question, hit.passage)
        )

    close = [rank for rank, hit in enumerate(hits) if is_close(hit)]
    close = close or [rank for rank, hit in enumerate(hits[:BY_CLAUSE]) if has_a_close_clause(hit)]

    def cannot_be_judged(hit: Hit) -> bool:
        return hit.id not in cosines or len(hit.text.split()) > BRIEF_WORDS or is_linked(hit)

    # What outranks a close hit is no near miss, though it may be worded unlike the question.
    vouched = close[-1] + 1 if close else 0
    return [*hits[:vouched], *filter(cannot_be_judged, hits[vouched:])]
