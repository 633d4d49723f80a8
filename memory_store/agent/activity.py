"""What self-regulation reads of a user: how replies were received, what they cost, any silence."""

from datetime import timedelta

from nca.memory_store.agent.records import Absence, Activity, RegulationState
from nca.memory_store.clock import DAY
from nca.memory_store.knowledge.agenda import plans
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.sleep.quotable import weighty_messages
from nca.memory_store.operations import operation
from nca.memory_store.records import LoggedMessage
from nca.memory_store.storage.disk import free_mb
from nca.memory_store.text.excerpts import shortened
from nca.memory_store.text.gist import gist, personal_clauses
from nca.memory_store.workspace.workspace import Workspace

LATEST_WEIGHED = 12
QUOTE_CHARACTERS = 160
LOOK_AHEAD = 2 * DAY


class UserActivity:
    def __init__(self, knowledge: Knowledge, workspace: Workspace) -> None:
        self._knowledge = knowledge
        self._file = knowledge.file
        self._workspace = workspace

    def regulation_state(self) -> RegulationState:
        return RegulationState(
            expected=self._workspace.outcomes.expectations(),
            wish=self._workspace.directives.wished_length(),
            spent=self._workspace.spending.today(),
            free_mb=free_mb(self._file.db.path),
        )

    @operation(repeatable=True)
    def current(self) -> Activity:
        file = self._file
        used = (file.turns.last_inspection() or {}).get("window_used")
        contact = file.log.last_contact()
        return Activity(
            window_used=used if isinstance(used, int | float) else None,
            silence=file.clock() - contact if contact else None,
            spent=self._workspace.spending.today(),
            free_mb=free_mb(file.db.path),
            disk=file.settings.disk,
        )

    @operation(repeatable=True)
    def absence(self, at_least: timedelta) -> Absence | None:
        """With a plan whose day fell in the silence, or else the weightiest of the latest news."""
        now, since = self._file.clock(), self._file.log.last_contact()
        if since is None or now - since < at_least:
            return None
        if planned := plans(self._knowledge, since, now + LOOK_AHEAD, now):
            message, is_past = planned[-1].message, planned[-1].start + DAY < now
            found = Absence(since=since, subject="past" if is_past else "ahead")
        elif news := self._latest_news():
            message, found = news, Absence(since=since, subject="news")
        else:
            return Absence(since=since, subject="plain")
        quote = shortened(gist(message.text), QUOTE_CHARACTERS)
        return found.model_copy(update={"quote": quote, "sources": (message.id,)})

    def _latest_news(self) -> LoggedMessage | None:
        latest = weighty_messages(self._knowledge.search, LATEST_WEIGHED)
        weights = {trace.seq: trace.weight for trace in latest}
        news = (one for one in self._file.log.by_seq(weights) if personal_clauses(one.text))
        return max(news, key=lambda one: weights[one.seq], default=None)
