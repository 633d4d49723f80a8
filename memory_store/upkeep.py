"""What whoever keeps a memory open does to it in the background, with no model."""

from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.operations import operation
from nca.memory_store.workspace.workspace import Workspace


class Upkeep:
    def __init__(self, knowledge: Knowledge, workspace: Workspace) -> None:
        self._knowledge = knowledge
        self._workspace = workspace

    @operation(repeatable=True)
    def epoch(self) -> int:
        """It advances whenever text is erased or changed. What was read before then is stale."""
        return self._knowledge.file.db.version().epoch

    @operation(repeatable=True)
    def encode(self) -> int:
        """Gives how many messages it tried, of those with no vector from the present encoder."""
        self._knowledge.search.vectors.reencode()
        return self._knowledge.intake.catch_up()

    @operation(repeatable=True)
    def unencoded(self) -> int:
        return self._knowledge.file.pending.count("encode")

    @operation(repeatable=True)
    def recycle(self) -> float:
        """Stages and flushes tool results. Gives the seconds until there is more to do."""
        return self._workspace.tool_results.recycle()
