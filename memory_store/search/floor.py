"""Whether memory bears on a question at all, and which candidates do."""

from math import log10

import numpy as np

from nca.memory_store.search.column import Floats, Mask
from nca.memory_store.search.corpus import NONE, Corpus
from nca.memory_store.search.matching import Term
from nca.memory_store.search.question import Question
from nca.memory_store.search.ranking import Ranking
from nca.memory_store.search.settings import Floor

# A name in the question that leads this strongly to a message makes that message relevant.
STRONG_LINK = 0.3
NEAR_IN_TIME = 0.5


def bearings(corpus: Corpus, terms: list[Term], ranking: Ranking, floor: Floor) -> Floats:
    """Unlike a rank, this means the same for every question: a cosine, adjusted by words."""
    rarities = np.array([term.weight for term in terms], np.float32)
    shares = rarities / max(float(rarities.sum()), 1e-6)
    own = shares @ ranking.held[:, 0]
    nearby = shares @ ranking.held.max(axis=1, initial=0)
    unheard = float(shares @ [not len(term.rows) for term in terms])
    # Among more messages, some will resemble any question by chance.
    chance = floor.per_tenfold * log10(min(max(len(corpus), 30), 3000) / 30)
    bearing = ranking.cosine + floor.words * (own + nearby) / 2 - floor.unheard * unheard - chance
    # With no vector to consult, or every word in one message, the words decide.
    by_words = own * np.where(ranking.encoded, 0.45, 1.2) * (own > 0.99 * ranking.encoded)
    return np.maximum(bearing, by_words).astype(np.float32)


def relevant(
    corpus: Corpus, question: Question, ranking: Ranking, bearing: Floats, floor: Floor, asked: bool
) -> Mask:
    """None of the candidates, unless one of them reaches the floor."""
    direct = (bearing >= floor.level) | (ranking.linked >= STRONG_LINK)
    if question.spans and (question.vague or direct.any()):
        direct |= ranking.time >= NEAR_IN_TIME
    elif question.vague and question.about_self:
        direct |= corpus.tells.values[ranking.rows] > 0
    if not asked or not direct.any():
        return direct
    return direct | (bearing >= floor.level - floor.leeway) | _in_dialogue(corpus, ranking, direct)


def _in_dialogue(corpus: Corpus, ranking: Ranking, direct: Mask) -> Mask:
    """A reply may share nothing with the question but its place. Notes in a row are no dialogue."""
    window = ranking.window
    voices = np.where(corpus.by_user.values[window], 0, -1 << 30) + corpus.speaker.values[window]
    exchange = ((voices != voices[0]) & (window != NONE)).any(axis=0)
    beside: Mask = np.isin(window, ranking.rows[direct], kind="table").any(axis=0)
    return exchange & beside
