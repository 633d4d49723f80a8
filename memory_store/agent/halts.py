"""Halted calls wait for the user's next message. Nothing else can release them."""

from nca.memory_store.agent.records import Resumption, Timing
from nca.memory_store.records import LoggedMessage
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.text.asking import is_no, is_yes
from nca.memory_store.workspace.items import Attempt, FailedCall, Halt, Items


def answer_halt(
    file: MemoryFile, items: Items, message: LoggedMessage, timing: Timing
) -> Resumption | None:
    """Call in the transaction that opens the message's turn. Any other answer ends the halt."""
    if (halt := items.get(Halt, message.conversation)) is None:
        return None
    is_fresh = file.clock() - halt.at <= timing.patience
    if message.id == halt.confirmed_by:
        return Resumption(halt=halt, released=halt.calls if is_fresh else ())
    # A "yes" that was waiting in the queue, or an old one sent again, was to something else.
    raised_by = file.log.seqs_of([halt.raised_by or ""]).values()
    follows = timing.arrived >= halt.at and all(message.seq > seq for seq in raised_by)
    is_open = halt.confirmed_by is None and follows
    if is_open and is_yes(message.text) and is_fresh:
        items.put(halt.model_copy(update={"confirmed_by": message.id}))
        return Resumption(halt=halt, released=halt.calls)
    items.drop(Halt, halt.id)
    if is_open and is_no(message.text):
        items.put(refusal_of(halt))
        return Resumption(halt=halt, refused=True)
    return Resumption(halt=halt) if message.id == halt.raised_by else None


def refusal_of(halt: Halt) -> Attempt:
    """Stored, it becomes a lesson."""
    return Attempt(
        id=f"{halt.owner} refused at {halt.after}",
        conversation=halt.conversation,
        message=halt.message,
        tools=(),
        succeeded=False,
        mishaps=tuple(FailedCall(call=call, state="refused") for call in halt.calls),
    )
