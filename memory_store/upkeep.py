"""What the process that holds a memory open does to it, with no model."""

from pathlib import Path

from nca.memory_store.forgetting.backups import replay_later_changes
from nca.memory_store.forgetting.erasure import Forgetting
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.operations import operation
from nca.memory_store.storage.users import note_name
from nca.memory_store.workspace.workspace import Workspace


class Upkeep:
    def __init__(self, knowledge: Knowledge, workspace: Workspace, forgetting: Forgetting) -> None:
        self._knowledge = knowledge
        self._db = knowledge.file.db
        self._workspace = workspace
        self._forgetting = forgetting

    @operation(repeatable=True)
    def epoch(self) -> int:
        """It advances whenever text is erased or changed. What was read before then is stale."""
        return self._db.version().epoch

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

    def note_name(self, user: str) -> None:
        """A file is named by a hash, so it records whose it is."""
        note_name(self._db, user)

    def check_in_place(self) -> None:
        """Raises if the file has been moved or removed since it was opened."""
        self._db.check_in_place()

    def release_pages(self) -> None:
        """For a process that holds many memories open."""
        self._db.release_pages()

    def freeze(self) -> None:
        """From now on a write raises `FrozenError`."""
        self._db.freeze()

    def replay(self, live: Path) -> None:
        """On a restored backup: forgets and corrects what the user has since, in the live file."""
        replay_later_changes(self._knowledge, self._forgetting, live)
