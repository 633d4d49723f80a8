"""Which messages were sent privately, in case their chat goes on with a model that stores.

The client then resends them as history. They are known by hashes that only this process holds.
"""

import hashlib
from collections import OrderedDict
from collections.abc import Sequence

MOST_MESSAGES = 100_000


class OffTheRecord:
    def __init__(self) -> None:
        self._marks: OrderedDict[bytes, None] = OrderedDict()

    def note(
        self, chat: tuple[str, str | None], said: Sequence[str], *, private: bool
    ) -> frozenset[int]:
        """Notes how the last of `said` is being sent, and gives the places of earlier private ones.

        `chat` is the user, and the conversation if it is named. A message is known together with
        those before it, since "yes" is said in many chats.
        """
        marks, mark = [], hashlib.sha256(ascii(chat).encode()).digest()
        for text in said:
            marks.append(mark := hashlib.sha256(mark + text.strip().encode()).digest())
        self._marks.pop(mark, None)
        if private:
            self._marks[mark] = None
        if len(self._marks) > MOST_MESSAGES:
            self._marks.popitem(last=False)
        return frozenset(place for place, one in enumerate(marks[:-1]) if one in self._marks)
