"""The messages that themes and the story may quote when no model words them."""

from nca.memory_store.knowledge.facts.records import WRITTEN_AS_FACTS
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.records import LoggedMessage
from nca.memory_store.search.attention import Weighty
from nca.memory_store.search.search import Search

# At or under this weight a message is small talk.
SMALL_TALK_CEILING = 0.1
PAGE = 2000


def weighty_messages(search: Search, limit: int | None = None) -> list[Weighty]:
    """Last stored first. Read in pages, so that no turn waits for the whole."""
    found: list[Weighty] = []
    while limit is None or len(found) < limit:
        page = search.attention.weighty(
            SMALL_TALK_CEILING,
            before_seq=found[-1].seq if found else 2**62,
            outside=WRITTEN_AS_FACTS,
            limit=PAGE,
        )
        found += page
        if len(page) < PAGE:
            break
    return found[:limit]


def quotable(knowledge: Knowledge, limit: int | None = None) -> list[Weighty]:
    """Less what the user has put right. Rules cannot tell what an operator forbids to note."""
    if knowledge.file.settings.reading.never:
        return []
    overruled = knowledge.facts.overruled_sources()
    return [one for one in weighty_messages(knowledge.search, limit) if one.seq not in overruled]


def who(*messages: LoggedMessage) -> str:
    """The speakers, as the subject of a sentence."""
    names = dict.fromkeys(message.speaker or "the user" for message in messages)
    return " and ".join(list(names)[:2])
