"""Facts and gists as a sleep's call shows them, and the insights that it may draw from them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nca.memory_store.knowledge.evidence import Evidence
from nca.memory_store.knowledge.facts.records import Fact
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.stretches import Stretch
from nca.memory_store.records import LoggedMessage
from nca.memory_store.text.excerpts import quoted

LINE_CHARACTERS = 500


class Item(NamedTuple):
    line: str
    # Message ids: those that it tells of, and others whose words it uses.
    sources: tuple[str, ...]
    draws_on: tuple[str, ...]


def of_fact(fact: Fact) -> Item:
    line = f"{fact.kind}, said {fact.said_at.date()}: {quoted(fact.text, LINE_CHARACTERS)}"
    if fact.ending:
        line += f"; then: {quoted(fact.ending, LINE_CHARACTERS)}"
    return Item(line, fact.sources, fact.draws_on)


def of_gist(stretch: Stretch) -> Item:
    line = f"conversation of {stretch.start.date()}: {quoted(stretch.text, LINE_CHARACTERS)}"
    return Item(line, stretch.sources, stretch.draws_on)


def fitting(items: Iterable[Item], characters: int) -> list[Item]:
    """The first, as many as fit."""
    kept = []
    for item in items:
        if (characters := characters - len(item.line)) < 0:
            break
        kept.append(item)
    return kept


class Citations:
    """The items of one prompt, under their short ids, with the messages behind them."""

    def __init__(self, knowledge: Knowledge, items: dict[str, Item]) -> None:
        self.items = items
        ids = {id for item in items.values() for id in (*item.sources, *item.draws_on)}
        self.messages = {
            m.id: m for m in knowledge.file.log.unchanged(knowledge.file.log.by_id(ids))
        }
        self._evidence = Evidence(
            (item.line for item in items.values()), list(self.messages.values())
        )

    def lines(self, ids: Iterable[str]) -> str:
        return "\n".join(f"{id} {self.items[id].line}" for id in ids)

    def cited(self, ids: Iterable[str]) -> list[LoggedMessage]:
        sources = (id for one in ids if one in self.items for id in self.items[one].sources)
        return [self.messages[id] for id in dict.fromkeys(sources) if id in self.messages]

    def bears_out(self, text: str, language: str) -> bool:
        return bool(text) and self._evidence.bears_out(text, language)

    def resting(self, text: str, cited: Sequence[LoggedMessage]) -> list[LoggedMessage]:
        """What an insight must not outlive: its evidence, and whatever else lent it a word."""
        lenders = self._evidence.lenders(text, (message.id for message in cited))
        return [*cited, *(self.messages[id] for id in lenders)]

    def is_intact(self, knowledge: Knowledge) -> bool:
        return len(knowledge.file.log.unchanged(self.messages.values())) == len(self.messages)
