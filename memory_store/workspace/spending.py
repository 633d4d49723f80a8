"""The tokens that a user's turns and tasks have cost today."""

from datetime import date

from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.workspace.items import Items, Spending


class TokenSpending:
    def __init__(self, file: MemoryFile, items: Items) -> None:
        self._file = file
        self._items = items

    def today(self) -> int:
        latest = self._items.get(Spending, "today")
        return latest.tokens if latest and latest.day == self._date() else 0

    def add(self, tokens: int) -> None:
        with self._file.db.write():
            self._items.put(Spending(id="today", day=self._date(), tokens=self.today() + tokens))

    def _date(self) -> date:
        return self._file.clock().astimezone(self._file.settings.zone).date()
