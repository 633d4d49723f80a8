"""Which messages were sent privately, in case their chat goes on with a model that stores.

The client then resends them as history. They are known by hashes that only this process holds.
"""

import hashlib
from collections import OrderedDict
from collections.abc import Sequence

MOST_MESSAGES = 100_000


class PrivateMessages:
    def __init__(self) -> None:
        self._hashes: OrderedDict[bytes, None] = OrderedDict()

    def note(
        self, chat: tuple[str, str | None], said: Sequence[str], *, private: bool
    ) -> frozenset[int]:
        """Notes how the last of `said` is sent, and gives the positions of earlier private ones.

        `chat` is the user, and the conversation if it is named. A message is known together with
        those before it, since "yes" is said in many chats.
        """
        hashes, digest = [], hashlib.sha256(ascii(chat).encode()).digest()
        for text in said:
            hashes.append(digest := hashlib.sha256(digest + text.strip().encode()).digest())
        self._hashes.pop(digest, None)
        if private:
            self._hashes[digest] = None
        if len(self._hashes) > MOST_MESSAGES:
            self._hashes.popitem(last=False)
        return frozenset(place for place, one in enumerate(hashes[:-1]) if one in self._hashes)
