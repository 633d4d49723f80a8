"""Which message follows which. A session is a run of one conversation with no long silence."""

from itertools import count

import numpy as np
from numpy.typing import NDArray

from nca.memory_store.search.column import Column, Rows
from nca.memory_store.search.segment import NONE, Segment

# After a silence this long, a message no longer answers the one before it.
GAP_SECONDS = 3 * 3600


class Sessions:
    """For each row, its session and the rows on either side within that."""

    def __init__(self, room: int) -> None:
        self.count = 0
        self.of = Column(np.intp, room=room)
        self.previous = Column(np.int32, room=room)
        self.next = Column(np.int32, room=room)
        self._conversation = Column(np.int32, room=room)
        self._position = Column(np.int64, room=room)
        self._numbers: dict[str, int] = {}
        self._last_row = Column(np.intp)

    def extend(self, segment: Segment, said_at: NDArray[np.float64]) -> None:
        """`said_at` covers every row, the segment's too."""
        messages, known = segment.messages, len(self.of)
        named = self._numbered(segment.conversations)
        self._conversation.extend(named[messages["conversation"]])
        self._position.extend(messages["position"])
        for column in (self.of, self.previous, self.next):
            column.fill(len(messages), NONE)
        lasts, new = self._last_row.values[named], np.arange(known, len(self.of))
        before = lasts[messages["conversation"]]
        # An edited message comes back later than its place.
        if ((before != NONE) & (self._position.values[before] > messages["position"])).any():
            rows = np.flatnonzero(np.isin(self._conversation.values, named))
            self.previous.values[rows] = self.next.values[rows] = NONE
            self._link(rows, said_at)
        else:
            self._link(np.concatenate((lasts[lasts != NONE], new)), said_at)

    def _numbered(self, conversations: list[str]) -> Rows:
        unused = count(len(self._last_row))
        numbers = np.fromiter(map(self._numbers.setdefault, conversations, unused), np.intp)
        self._last_row.fill(max(0, int(numbers.max()) + 1 - len(self._last_row)), NONE)
        return numbers

    def _link(self, rows: Rows, said_at: NDArray[np.float64]) -> None:
        """They are the whole end of each of their conversations."""
        rows = rows[np.lexsort((self._position.values[rows], self._conversation.values[rows]))]
        conversations, times = self._conversation.values[rows], said_at[rows]
        goes_on = conversations[1:] == conversations[:-1]
        ends = np.append(~goes_on, True)
        self._last_row.values[conversations[ends]] = rows[ends]
        adjoins = goes_on & (np.abs(times[1:] - times[:-1]) <= GAP_SECONDS)
        earlier, later = rows[:-1][adjoins], rows[1:][adjoins]
        self.next.values[earlier], self.previous.values[later] = later, earlier
        opens = np.append(True, ~adjoins)
        sessions = np.maximum.reduceat(self.of.values[rows], np.flatnonzero(opens))
        fresh = np.flatnonzero(sessions == NONE)
        sessions[fresh] = self.count + np.arange(len(fresh))
        self.count += len(fresh)
        self.of.values[rows] = sessions[opens.cumsum() - 1]
