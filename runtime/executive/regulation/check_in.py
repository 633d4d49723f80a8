"""The contact drive's effect: something to say to a user who has been away. It needs no model."""

from datetime import datetime
from typing import TYPE_CHECKING

from nca.configs import wording
from nca.memory_store.clock import DAY, HOUR
from nca.memory_store.knowledge.agenda import plans
from nca.memory_store.knowledge.sleep.quotable import weighty_messages
from nca.memory_store.records import LoggedMessage, Record
from nca.memory_store.text.excerpts import shortened
from nca.memory_store.text.gist import gist, personal_clauses
from nca.runtime.settings import DriveSettings

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

LATEST_WEIGHED = 12
QUOTE_CHARACTERS = 160
LOOK_AHEAD = 2 * DAY


class CheckIn(Record):
    """`memories` holds the id of the one that it quotes. It stands until the user next speaks."""

    text: str
    since: datetime
    memories: tuple[str, ...]


def check_in(parts: "Parts", settings: DriveSettings) -> CheckIn | None:
    now, since = parts.clock(), parts.log.last_contact()
    if since is None or (now - since) / HOUR < settings.check_in_hours:
        return None
    kind, message = _subject(parts, since, now)
    quote = shortened(gist(message.text), QUOTE_CHARACTERS) if message else ""
    text = wording("regulation", f"check_in_{kind}", quote=quote)
    return CheckIn(text=text, since=since, memories=(message.id,) if message else ())


def _subject(parts: "Parts", since: datetime, now: datetime) -> tuple[str, LoggedMessage | None]:
    """A plan whose day fell in the silence, or else the weightiest of their latest news."""
    if planned := plans(parts.knowledge, since, now + LOOK_AHEAD, now):
        return "past" if planned[-1].start + DAY < now else "ahead", planned[-1].message
    weights = {trace.seq: trace.weight for trace in weighty_messages(parts.search, LATEST_WEIGHED)}
    news = [message for message in parts.log.by_seq(weights) if personal_clauses(message.text)]
    return ("news", max(news, key=lambda one: weights[one.seq])) if news else ("plain", None)
