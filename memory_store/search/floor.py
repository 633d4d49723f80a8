"""Whether memory bears on a question at all, and which candidates do."""

from math import log10

import numpy as np

from nca.memory_store.search.column import Floats, Mask
from nca.memory_store.search.corpus import Corpus
from nca.memory_store.search.question import Question
from nca.memory_store.search.ranking import Ranking
from nca.memory_store.search.segment import NONE
from nca.memory_store.settings import Floor

# A name in the question that leads this strongly to a message makes that message relevant.
STRONG_LINK = 0.3
NEAR_IN_TIME = 0.5
# The floor rises between these numbers of statements, and of words in one.
FEW, MANY = 10, 10_000
BRIEF, WORDY = 8, 40
SENTENCE_SHARE = 0.6
# Shares of the question's words that are enough alone: the fewer vectors to consult, the lower.
ENOUGH_WORDS = 0.2
HALF_THE_WORDS = 0.45
MOST_WORDS = 0.7
ALL_WORDS = 0.99
# A memory that nobody asked for must pass the level by this much.
UNASKED_MARGIN = 0.08
# Added to a message's cosine for the share of the question's words that it holds, for being of the
# time named, and for being a person's own statement when the question is about a person.
WORDS_BONUS, TIME_BONUS, PERSONAL_BONUS = 0.06, 0.15, 0.09
# Taken off for a reply or a bare question, and for each tenfold of the message's length.
SECOND_HAND_PENALTY, LENGTH_PENALTY = 0.08, 0.18
# Taken off for each tenfold of the memory's size: among more messages some match by chance,
# and the share of the question's words that none of them holds says more.
SIZE_PENALTY, UNHEARD_PENALTY = 0.01, 0.04


def reached(
    corpus: Corpus, question: Question, ranking: Ranking, floor: Floor, asked: bool
) -> Mask:
    """The candidates that bear on the question in their own right."""
    bearing = _bearings(corpus, question, ranking)
    # A long message has a vector for only some of its passages.
    enough = np.select(
        [ranking.encoded, corpus.by_tool.values[ranking.rows], ranking.partly_encoded],
        [ALL_WORDS, HALF_THE_WORDS, MOST_WORDS],
        ENOUGH_WORDS,
    )
    by_words = (ranking.coverage >= enough) & (ranking.first_hand | (not question.personal))
    # One shared word answers "Do I smoke?", but is no reason to volunteer a memory.
    by_words &= asked or len(question.words) > 1
    direct = (
        (bearing >= floor.level + (0 if asked else UNASKED_MARGIN))
        | by_words
        | (ranking.linked >= STRONG_LINK)
    )
    if question.vague and question.spans:
        return (direct & bool(question.words)) | (ranking.time >= NEAR_IN_TIME)
    if question.about_self:
        rows = ranking.rows
        telling: Mask = (corpus.tells.values[rows] > 0) & ~corpus.by_tool.values[rows]
        return direct | telling
    return direct


def related(corpus: Corpus, ranking: Ranking, floor: Floor, direct: Mask) -> Mask:
    """Once some candidate has reached the floor, less is asked of the others."""
    close = (ranking.cosine >= floor.faintest) | (ranking.coverage >= ENOUGH_WORDS)
    timely = ranking.time >= NEAR_IN_TIME
    return (direct | close | timely | _in_dialogue(corpus, ranking, direct)) & direct.any()


def _bearings(corpus: Corpus, question: Question, ranking: Ranking) -> Floats:
    """Unlike a score, a bearing means the same for every question."""
    rows = ranking.rows
    of_self = corpus.by_user.values[rows] & (corpus.tells.values[rows] > 0)
    length = np.log10(corpus.words.values[rows].clip(BRIEF, WORDY) / BRIEF)
    size = log10(min(max(ranking.statements, FEW), MANY) / FEW)
    bearing: Floats = (
        SENTENCE_SHARE * ranking.cosine
        + (1 - SENTENCE_SHARE) * ranking.passage_cosine
        + WORDS_BONUS * ranking.coverage
        + TIME_BONUS * ranking.time
        + PERSONAL_BONUS * (of_self & question.personal)
        - SECOND_HAND_PENALTY * ~ranking.first_hand
        - LENGTH_PENALTY * length
        - (SIZE_PENALTY + UNHEARD_PENALTY * ranking.unheard) * size
    )
    return bearing


def _in_dialogue(corpus: Corpus, ranking: Ranking, direct: Mask) -> Mask:
    """A reply may share nothing with the question but its place. Notes in a row are no dialogue."""
    window = ranking.window
    voices = np.where(corpus.by_user.values[window], 0, -1 << 30) + corpus.speaker.values[window]
    exchange = ((voices != voices[0]) & (window != NONE)).any(axis=0)
    adjacent = np.isin(window, ranking.rows[direct], kind="table").any(axis=0)
    return np.asarray(exchange & adjacent)
