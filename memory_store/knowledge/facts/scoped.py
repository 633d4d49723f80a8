"""The facts as they would stand if only the messages of one scope had been said."""

from nca.memory_store.knowledge.evidence import WORDS_TO_STAND_ALONE
from nca.memory_store.knowledge.facts.records import USER, Change
from nca.memory_store.knowledge.facts.table import Facts
from nca.memory_store.search.search import Search
from nca.memory_store.text.words import content_words


class ScopedFacts(Facts):
    """For reading only. A message outside the scope neither states a fact in it nor ends one."""

    def __init__(self, search: Search) -> None:
        super().__init__(search)
        self._scope = search.file.scope

    def _select(self, where: str, *parameters: object) -> list[Change]:
        with self._db.snapshot():
            near = f"(producer = 'user' OR {self._scope.holds('+seq')})"
            changes = super()._select(f"{near} AND {where}", *parameters)
            inside = self._scope.among(id for one in changes for id in (one.source, *one.draws_on))
        return [seen for one in changes if (seen := _from_within(one, inside))]


def _from_within(change: Change, inside: set[str]) -> Change | None:
    if inside.issuperset((change.source, *change.draws_on)):
        return change
    unworded = {"text": "", "subject": USER, "relation": "", "value": "", "draws_on": ()}
    if change.source not in inside:
        # What the user has put right must not come back under a filter.
        op = "end" if change.op == "state" else change.op
        return change.model_copy(update=unworded | {"op": op, "quote": ""})
    if change.op != "state":
        return change.model_copy(update=unworded)
    # Its wording borrows from outside, so the message's own words stand in for it.
    if len(content_words(change.quote)) < WORDS_TO_STAND_ALONE:
        return None
    return change.model_copy(update=unworded | {"text": " ".join(change.quote.split())})
