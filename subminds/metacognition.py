"""Watches the agent's own replies: claims that nothing supports, deeds not done, repetition."""

import re

from nca.memory_store.agent.sentences import Remark, Sentence
from nca.memory_store.text.entities import entity_names
from nca.memory_store.text.excerpts import quoted
from nca.memory_store.text.sentences import is_question
from nca.subminds.contract import Finding, FinishedTurn, Lead, MemoryView
from nca.subminds.remarks import QUOTE_CHARACTERS, stems

HUNCH = (
    "The assistant's words state something about the user's life that the user never said, or "
    "claim an action outside the chat, which it had no tool for. Advice, drafts, fiction, general "
    "knowledge and what follows from the remarks do not count."
)
ADVICE = "Unless your instructions support it, take it back in a few words and do not build on it."

LIKELY = 0.45
PLAIN = 0.6
CLAIMS_READ = 2
# A claim is the user's own words retold if it has this share of them, or lies this near to them.
SUPPORTED_SHARE = 0.6
SUPPORTED_LIKENESS = 0.65
FEWEST_NEW_WORDS = 2
PLAINLY_ACTED = 0.8
REPEATED_OVERLAP = 0.8
FEWEST_WORDS_TO_REPEAT = 6

_CLAUSE_END = re.compile(r"[,;:] | [-–—] ")
# Code, list items and quoted drafts are work that was asked for, and not the agent's own word.
_ASIDE = re.compile(r'```.*?(?:```|\Z)|^[ \t]*(?:[-*+>"“]|\d+\.)[^\n]*', re.DOTALL | re.MULTILINE)
_OF_US = re.compile(r"\b(?:your?|we|I remember|I recall)\b", re.IGNORECASE)
_NUMBER = re.compile(r"\d[\d,.:]*\d|\d")


async def analyse(turn: FinishedTurn, memory: MemoryView) -> Lead | None:
    # With tools, a reply may know and do things that memory has no word of.
    sentences = [] if turn.used_tools else await memory.read(_ASIDE.sub("", turn.reply))
    claims = sorted(sentences, key=lambda one: -one.traits.claim)[:CLAIMS_READ]
    leads = [await _unsupported(one, turn, memory) for one in claims if one.traits.claim >= LIKELY]
    stated = [one for one in sentences if not is_question(one.text)]
    leads += [_not_done(one, turn) for one in stated if one.traits.act >= LIKELY]
    leads += [_repetition(turn)]
    return max(filter(None, leads), key=lambda lead: lead.sure, default=None)


async def _unsupported(sentence: Sentence, turn: FinishedTurn, memory: MemoryView) -> Lead | None:
    # "Since you have asthma, start slowly" claims only its first half. The advice is new by right.
    clauses = await memory.read(_CLAUSE_END.sub("\n", sentence.text))
    main = max(clauses, key=lambda clause: clause.traits.claim, default=sentence)
    claim = main.text
    remarks = await memory.like(claim)
    known = stems(*_known(turn, remarks))
    words = stems(claim)
    if words <= known:
        return None
    details = stems(*entity_names(claim), *_NUMBER.findall(claim))
    retold = len(words & known) >= SUPPORTED_SHARE * len(words) or any(
        remark.likeness >= SUPPORTED_LIKENESS for remark in remarks
    )
    finding = Finding(
        text=f"You said {quoted(sentence.text, QUOTE_CHARACTERS)}, but memory has no word of that "
        "from the user. Unless your instructions do, take it back and do not build on it.",
        urgency=0.9,
        sources=(turn.message.id,),
    )
    # A bare "Lucky you" has no particulars that could be wrong.
    is_new = bool(details - known) or (not retold and len(words - known) >= FEWEST_NEW_WORDS)
    is_asked = is_question(sentence.text) and not details - known
    is_plain = max(sentence.traits.claim, main.traits.claim) >= PLAIN and _OF_US.search(claim)
    sure = bool(is_plain) and is_new and not is_asked
    return Lead(finding=finding, sure=sure, evidence=tuple(remarks), words=sentence.text)


def _known(turn: FinishedTurn, remarks: list[Remark]) -> list[str]:
    dates = [*(hit.at for hit in turn.hits), *(remark.at for remark in remarks)]
    return [
        *(exchange.message.text for exchange in (*turn.earlier, turn)),
        *(hit.passage for hit in turn.hits),
        *(remark.text for remark in remarks),
        *(f"{at.day} {at:%B %Y}" for at in dates),
    ]


def _not_done(sentence: Sentence, turn: FinishedTurn) -> Lead:
    finding = Finding(
        text=f"You said {quoted(sentence.text, QUOTE_CHARACTERS)}, but you used no tool, so "
        "nothing was done or set up. Tell the user so.",
        urgency=0.9,
        sources=(turn.message.id,),
    )
    return Lead(
        finding=finding, sure=sentence.traits.act >= PLAINLY_ACTED, evidence=(), words=sentence.text
    )


def _repetition(turn: FinishedTurn) -> Lead | None:
    """Twice running, since one like reply is often a redraft that was asked for."""
    said, before = stems(turn.reply), [stems(exchange.reply) for exchange in turn.earlier[-2:]]
    alike = [len(said & other) >= REPEATED_OVERLAP * len(said | other) for other in before]
    if len(said) < FEWEST_WORDS_TO_REPEAT or alike != [True, True]:
        return None
    text = "Your last three replies were nearly the same. Say something new."
    return Lead(finding=Finding(text=text, urgency=0.4), sure=True)
