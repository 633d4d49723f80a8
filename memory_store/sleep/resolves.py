"""Lessons that the user drew and decisions that they took, in their own words."""

import re
from typing import TYPE_CHECKING

from nca.memory_store.language.clauses import asserted_clauses
from nca.memory_store.language.prose import prose
from nca.memory_store.sleep.gists import PAGE, sentence_case, shortened, told, who
from nca.memory_store.sleep.insights import Insights, drafted, insight_id
from nca.memory_store.sleep.records import Insight, InsightKind

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

MOST_OF_A_KIND = 30
SENTENCE_CHARACTERS = 170

_SIGNS: dict[InsightKind, re.Pattern[str]] = {
    "lesson": re.compile(
        r"\b(?:(?:I|[Ww]e)(?: have)? learn(?:ed|t) (?:that|to|not|never|the hard way)"
        r"|[Ll]esson learn(?:ed|t)|[Nn]ote to self|[Nn]ever again|[Ff]rom now on"
        r"|(?:[Mm]y|[Oo]ur|big) mistake was|(?:I|[Ww]e) should(?: not| never)? have)\b"
    ),
    "decision": re.compile(
        r"\b(?:I|[Ww]e)(?: have)?(?: finally| just)? (?:decided|agreed|settled on|committed to)\b"
    ),
}
# Far cheaper than finding a message's clauses.
_HINT = re.compile("learn|self|again|now on|mistake|should|decided|agreed|settled|committed")


def find_resolves(parts: "Parts", reach: int | None) -> None:
    insights = Insights(parts)
    traces = told(parts, reach)
    found: list[Insight] = []
    read = []
    for start in range(0, len(traces), PAGE):
        weights = {trace.seq: trace.weight for trace in traces[start : start + PAGE]}
        for message in parts.log.by_seq(weights):
            for kind, sentence in _resolves(message.text).items():
                day = message.at.astimezone(parts.settings.zone)
                quote = shortened(sentence, SENTENCE_CHARACTERS)
                text = sentence_case(f'{who(message)} said in {day:%B %Y}: "{quote}"')
                id = insight_id(kind, "", [message])
                found.append(drafted(id, kind, kind, text, weights[message.seq], [message]))
                read.append(message)
    for kind in _SIGNS:
        old = insights.all(kind)
        both = {one.id: one for one in (*old, *found) if one.kind == kind}
        kept = sorted(both.values(), key=lambda one: one.end, reverse=True)[:MOST_OF_A_KIND]
        stays = {one.id for one in kept} & {one.id for one in old}
        insights.replace(
            [one for one in old if one.id not in stays],
            [one for one in kept if one.id not in stays],
            read,
        )


def _resolves(text: str) -> dict[InsightKind, str]:
    if not _HINT.search(text):
        return {}
    # Of the whole text as well, since one sentence can make the next a fiction.
    asserted = "\n".join(asserted_clauses(text))
    return {
        kind: sentence
        for kind, sign in _SIGNS.items()
        if sign.search(asserted)
        for sentence in prose(text)
        if any(map(sign.search, asserted_clauses(sentence)))
    }
