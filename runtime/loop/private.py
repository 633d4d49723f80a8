"""What a private turn starts from. It reads the user's file, and writes nothing to it."""

from typing import TYPE_CHECKING

from nca.memory_store.records import LoggedMessage, Message, Role
from nca.memory_store.storage.log import new_id
from nca.memory_store.text.excerpts import clipped
from nca.runtime.executive.regulation.planning import standing
from nca.runtime.loop.ledger import Opened
from nca.runtime.models.chat import ChatMessage

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

# Enough for a question with a pronoun to be searched together with what it points back to.
RECENT_MESSAGES = 4


def open_privately(
    parts: "Parts", message: Message, history: tuple[ChatMessage, ...], *, clip: int
) -> Opened:
    """`history` is the client's, which is the only copy."""
    conversation, at = f"private-{new_id()}", message.at or parts.clock()

    def unstored(role: Role, text: str) -> LoggedMessage:
        return LoggedMessage(
            seq=0,
            id=new_id(),
            source_id=None,
            conversation=conversation,
            position=0,
            role=role,
            speaker=None,
            text=text,
            at=at,
        )

    with parts.db.snapshot():
        return Opened(
            key=0,
            id=new_id(),
            number=1 + sum(earlier.role == "user" for earlier in history),
            message=unstored("user", message.text),
            history=tuple(
                unstored(earlier.role, clipped(earlier.content, clip))
                for earlier in history[-RECENT_MESSAGES:]
                if earlier.role != "system"
            ),
            history_from=0,
            pause=None,
            epoch=parts.db.version().epoch,
            erasures=parts.workspace.journal.erasures(),
            pad=parts.workspace.scratchpads.get(conversation),
            standing=standing(parts),
            resumption=None,
        )
