"""A turn's reads and writes. Its inspection and its deliberation are the runtime's own JSON."""

from collections.abc import Callable, Sequence
from itertools import dropwhile
from typing import Any

import orjson
from pydantic import BaseModel, ConfigDict, ValidationError

from nca.memory_store.agent.activity import UserActivity
from nca.memory_store.agent.evidence import mistaken_for, without_near_misses
from nca.memory_store.agent.halts import answer_halt
from nca.memory_store.agent.records import (
    Lease,
    OpenedTurn,
    PreviousTurn,
    Recalled,
    Reward,
    StoredTurn,
    TextVectors,
    Timing,
    TurnOutcome,
    shortened_to,
)
from nca.memory_store.errors import ConflictError
from nca.memory_store.knowledge.context.builder import ContextBuilder
from nca.memory_store.knowledge.context.records import ContextRequest
from nca.memory_store.knowledge.context.stored_prompts import keep_prompt, kept_prompt
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.operations import operation
from nca.memory_store.records import Hit, LoggedMessage, Message, Role, Watermark
from nca.memory_store.search.encoder import SentenceEncoder
from nca.memory_store.storage.ids import new_id
from nca.memory_store.storage.turns import TurnRow
from nca.memory_store.storage.users import note_name
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.workspace.items import Attempt
from nca.memory_store.workspace.outcomes import Expectation, Outcome
from nca.memory_store.workspace.workspace import Workspace

MOST_HISTORY = 400
# A history whose start moved at every turn would cost each a new opening and a cold prefix.
KEPT_OF_FULL_HISTORY = 300
# Enough for a question with a pronoun to be searched together with what it points back to.
PRIVATE_HISTORY = 4


class _Citation(BaseModel):
    """A hit, which has an `id`, or a cue, which has `sources`."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    id: str = ""
    sources: tuple[str, ...] = ()


class _Inspection(BaseModel):
    """All that is read of an inspection here."""

    model_config = ConfigDict(defer_build=True)

    history_from: int = 0
    hits: tuple[_Citation, ...] = ()
    cues: tuple[_Citation, ...] = ()

    @classmethod
    def of(cls, turn: TurnRow | None) -> "_Inspection":
        """An import takes any JSON for one. The runtime logs that, when it reads the rest."""
        try:
            return cls.model_validate((turn and turn.inspection) or {})
        except ValidationError:
            return cls()


class Turns:
    """`withdraw` takes replaced messages out of recall and facts."""

    def __init__(
        self,
        knowledge: Knowledge,
        workspace: Workspace,
        contexts: ContextBuilder,
        withdraw: Callable[[list[int]], None],
    ) -> None:
        self._file = file = knowledge.file
        self._db, self._log, self._table = file.db, file.log, file.turns
        self._search = knowledge.search
        self._intake = knowledge.intake
        self._workspace = workspace
        self._activity = UserActivity(knowledge, workspace)
        self._contexts = contexts
        self._withdraw = withdraw

    @operation(repeatable=True)
    def open(
        self, message: Message, runner: str, *, user: str, redo: bool, clip: int, timing: Timing
    ) -> OpenedTurn | StoredTurn | None:
        """The stored turn if it is already done, and None while the conversation is busy.

        A repeated `message.id` retries a failed turn, and with `redo` a finished one. Each message
        of the history is cut to `clip` characters.
        """
        with self._db.write():
            turn = self._start(message, runner, redo)
            if turn is None or (said := turn.message) is None:
                return None
            note_name(self._db, user)
            if turn.state == "done":
                return self._stored(turn)
            parent = self._table.get(turn.parent)
            start = _Inspection.of(parent).history_from
            history = tuple(shortened_to(clip, one) for one in self._history(said, start))
            self._workspace.scratchpads.note_priority(said)
            epoch, mark = self._db.version().epoch, self._search.index.mark()
            return OpenedTurn(
                lease=Lease(key=turn.key, runner=runner, epoch=epoch, mark=mark),
                id=turn.id,
                number=turn.number,
                message=said,
                history=history,
                history_from=start,
                pause=said.at - history[-1].at if history else None,
                erasures=self._workspace.journal.erasures(),
                scratchpad=self._workspace.scratchpads.get(said.conversation),
                regulation=self._activity.regulation_state(),
                resumption=answer_halt(self._file, self._workspace.items, said, timing),
                previous=parent and _as_previous(parent),
                cues=tuple(
                    cue.model_dump(exclude_unset=True)
                    for cue in _Inspection.of(turn).cues
                    if len(self._log.seqs_of(cue.sources)) == len(set(cue.sources))
                ),
                is_overtaken=self._table.has_successor(turn.key),
            )

    @operation(repeatable=True)
    def open_privately(
        self, message: Message, history: Sequence[tuple[Role, str]], *, clip: int
    ) -> OpenedTurn:
        """It writes nothing, and is never closed. `history` is a client's, and the only copy."""
        conversation, at = f"private-{new_id()}", message.at or self._file.clock()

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

        with self._db.snapshot():
            return OpenedTurn(
                lease=Lease(key=0, runner="", epoch=self._db.version().epoch, mark=Watermark()),
                id=new_id(),
                number=1 + sum(role == "user" for role, _ in history),
                message=unstored("user", message.text),
                history=tuple(
                    unstored(role, clipped(text, clip)) for role, text in history[-PRIVATE_HISTORY:]
                ),
                erasures=self._workspace.journal.erasures(),
                scratchpad=self._workspace.scratchpads.get(conversation),
                regulation=self._activity.regulation_state(),
            )

    @operation(repeatable=True)
    def context(
        self,
        request: ContextRequest,
        *,
        encode: int | None = None,
        encoded: TextVectors | None = None,
        drop_near_misses: bool = False,
    ) -> Recalled:
        """`drop_near_misses` is for a model that would give one as the answer.

        `encode` is the `seq` of the turn's message. It becomes a trace first, since it may end a
        fact that the block would state. `encoded` spares the encoder that work.
        """
        encoder = self._search.encoder
        if encoded and isinstance(encoder, SentenceEncoder) and encoder.name == encoded.encoder:
            encoder.keep(encoded.vectors)
        if encode and not self._search.vectors.of([encode]):
            self._intake.encode_without_packing(self._log.by_seq([encode]))
        speaker = None

        def vet(question: str, hits: list[Hit]) -> list[Hit]:
            nonlocal speaker
            speaker = mistaken_for(hits)
            if not drop_near_misses:
                return hits
            return [] if speaker else without_near_misses(self._search, question, hits)

        block = self._contexts.build(request, vet)
        return Recalled(block, speaker)

    @operation(repeatable=True)
    def renew(self, lease: Lease) -> bool:
        """False if the turn is no longer this runner's, or its message has been forgotten."""
        return self._table.renew(lease.key, lease.runner)

    @operation(repeatable=True)
    def close(self, lease: Lease, outcome: TurnOutcome, inspection: str, *, is_done: bool) -> None:
        """Commits the reply, unless something that it may repeat was forgotten meanwhile."""
        is_kept, reply = False, None
        with self._db.write():
            if self._table.is_done_by(lease.key, lease.runner):
                return
            if self._table.is_run_by(lease.key, lease.runner):
                turn = self._table.get(lease.key)
                if turn and turn.message and self._sources_intact(lease, outcome):
                    is_kept = True
                    reply = self._keep(turn.message, lease, outcome, inspection, is_done)
                else:
                    self._table.finish(lease.key, "failed", None, None, outcome.sources)
        if is_done and not is_kept:
            raise ConflictError(
                "The memory that this turn drew on was changed while it ran, so its reply was not "
                "kept. Send the message again."
            )
        if reply:
            self._intake.encode([reply])

    @operation(repeatable=True)
    def get(
        self, id: str, conversation: str | None = None, *, with_prompt: bool = True
    ) -> StoredTurn:
        with self._db.snapshot():
            turn = self._table.find(id, conversation)
            prompt = kept_prompt(self._file, turn.key) if with_prompt else ()
            return self._stored(turn)._replace(prompt=prompt)

    @operation(repeatable=True)
    def recent(self, conversation: str, limit: int) -> list[StoredTurn]:
        """Oldest first, and without their prompts."""
        with self._db.snapshot():
            return [self._stored(turn) for turn in self._table.recent(conversation, limit)]

    @operation(repeatable=True)
    def judge(self, key: int, reward: Reward) -> dict[str, Expectation]:
        """Records the user's verdict, and gives what is now expected of each model there."""
        with self._db.write():
            turn = self._table.get(key)
            if turn is None or turn.message is None or turn.inspection is None:
                raise ConflictError("The turn has been forgotten.")
            self._reward(reward)
            judged = orjson.dumps(turn.inspection | {"good": reward.good})
            self._table.set_inspection(key, judged.decode())
            return self._workspace.outcomes.expectations()["model", reward.domain]

    @operation(repeatable=True)
    def add_deliberation(self, key: int, epoch: int, deliberation: str) -> None:
        """Dropped if anything was forgotten since that epoch, for it may repeat that."""
        with self._db.write():
            if self._db.version().epoch == epoch:
                self._table.set_deliberation(key, deliberation)

    @operation(repeatable=True)
    def still_stored(self, ids: Sequence[str]) -> list[str]:
        """Those of the messages that have not been forgotten."""
        return list(self._log.seqs_of(ids))

    def _start(self, message: Message, runner: str, redo: bool) -> TurnRow | None:
        table = self._table
        # The runner asks again if it never heard the answer.
        if own := table.running(message.conversation, runner):
            table.renew(own.key, runner)
            return table.get(own.key)
        known = table.with_id(message.id, message.conversation)
        if known and (known.message is None or known.message.text != message.text):
            raise _reused(known.id)
        if known and known.state == "superseded":
            raise ConflictError(f"The turn {known.id!r} was replaced by a later edit.")
        if known and known.state == "done" and not redo:
            return known
        if last := table.running(message.conversation):
            if last.state == "open":
                return None
            table.fail(last.key)
        key = known.key if known else table.insert(self._logged(message))
        if known and known.reply:
            self._withdraw([known.reply.seq])
        table.start(key, runner)
        return table.get(key)

    def _history(self, said: LoggedMessage, start: int) -> list[LoggedMessage]:
        """A `start` of 0 is that of a client which sends its own history."""
        earlier = self._log.before(said, min(MOST_HISTORY, said.position - start))
        earlier = [one for one in earlier if one.position >= start]
        if start and len(earlier) == MOST_HISTORY:
            return list(dropwhile(lambda one: one.role != "user", earlier[-KEPT_OF_FULL_HISTORY:]))
        return earlier

    def _logged(self, message: Message) -> LoggedMessage:
        logged, is_new = self._log.append(message)
        if is_new:
            self._intake.admit([logged])
        elif logged.text != message.text:
            raise _reused(message.id)
        return logged

    def _sources_intact(self, lease: Lease, outcome: TurnOutcome) -> bool:
        if self._db.version().epoch == lease.epoch:
            return True
        seqs = self._log.seqs_of(outcome.sources).values()
        rewritten = self._search.index.rewritten_since(lease.mark)
        return len(seqs) == len(set(outcome.sources)) and rewritten.isdisjoint(seqs)

    def _keep(
        self,
        message: LoggedMessage,
        lease: Lease,
        outcome: TurnOutcome,
        inspection: str,
        is_done: bool,
    ) -> LoggedMessage | None:
        """Gives the reply, if there is one."""
        workspace, conversation, reply = self._workspace, message.conversation, None
        if outcome.speech.strip():
            spoken = Message(
                text=outcome.speech, role="assistant", at=outcome.at, conversation=conversation
            )
            reply = self._logged(spoken)
        self._table.finish(
            lease.key, "done" if is_done else "failed", reply, inspection, outcome.sources
        )
        keep_prompt(self._file, lease.key, outcome.prompt, lease.epoch)
        self._search.attention.reinforce(outcome.matched, message.at)
        workspace.spending.add(outcome.tokens)
        if outcome.deliberation:
            self._table.set_deliberation(lease.key, outcome.deliberation)
        if outcome.summary is not None:
            workspace.scratchpads.set_summary(conversation, outcome.summary)
        if is_done:
            for item in filter(None, (outcome.halt, outcome.attempt)):
                workspace.items.put(item)
            if (reward := outcome.reward) and not workspace.outcomes.is_judged(reward.about):
                self._reward(reward)
        return reply

    def _reward(self, reward: Reward) -> None:
        workspace, now = self._workspace, self._file.clock()
        workspace.outcomes.record(
            Outcome(
                about=reward.about,
                facet=facet,
                domain=reward.domain,
                choice=choice,
                reward=reward.good,
                at=now,
            )
            for facet, choice in reward.choices.items()
        )
        if attempt := workspace.items.get(Attempt, reward.owner or ""):
            workspace.items.put(attempt.model_copy(update={"succeeded": reward.good}))

    def _stored(self, turn: TurnRow) -> StoredTurn:
        if turn.inspection and (hits := _Inspection.of(turn).hits):
            known = self._log.seqs_of(hit.id for hit in hits)
            kept = [hit for hit in turn.inspection["hits"] if hit.get("id") in known]
            turn = turn.model_copy(update={"inspection": turn.inspection | {"hits": kept}})
        return StoredTurn(turn, self._db.version().epoch)


def _as_previous(turn: TurnRow) -> PreviousTurn | None:
    if not (turn.message and turn.reply and turn.inspection):
        return None
    light: dict[str, Any] = turn.inspection | {"hits": (), "cues": ()}
    return PreviousTurn(message=turn.message.id, inspection=light)


def _reused(id: str | None) -> ConflictError:
    return ConflictError(f"The id {id!r} already belongs to another message. Use a new id.")
