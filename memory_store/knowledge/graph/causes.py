"""What led to what, as people told it."""

from collections.abc import Iterable

from nca.memory_store.knowledge.phrase_search import LEAST_SHARE, PhraseSearch
from nca.memory_store.records import LoggedMessage
from nca.memory_store.storage.database import EACH, each
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.text.reasons import effect_asked_about, reasons
from nca.memory_store.text.topics import subject_words

MOST_STEMS = 12
EXPLANATIONS_PER_STEM = 64
MOST_EXPLANATIONS = 3
CHAIN_LENGTH = 3
STEP_STRENGTH = 0.85


class Causes:
    """A cause that a message points at ("that's why") is stored. One that it names ("because of
    the flood") is looked up when asked for, so that it is found whichever of the two came first.
    """

    def __init__(self, file: MemoryFile, phrases: PhraseSearch) -> None:
        self._db = file.db
        self._log = file.log
        self._phrases = phrases

    def record(self, message: LoggedMessage) -> None:
        for reason in reasons(message.text):
            if reason.effect:
                self._explain(message.seq, reason.effect)
            if (reason.cause and reason.effect) or not (earlier := self._said_before(message)):
                continue
            effect, cause = (message, earlier) if reason.effect else (earlier, message)
            if effect is earlier:
                self._explain(earlier.seq, earlier.text)
            with self._db.write() as sql:
                sql.execute(
                    "INSERT OR IGNORE INTO causes VALUES (?, ?, ?)",
                    (effect.seq, cause.seq, message.seq),
                )

    def stem_again(self) -> None:
        """For a file whose stems were made by other rules."""
        with self._db.write() as sql:
            seqs = {seq for (seq,) in self._db.read("DELETE FROM explained RETURNING seq")}
            find = "SELECT effect FROM causes WHERE effect != stated_in"
            explained_later = {seq for (seq,) in sql.execute(find)}
            for seq, text in self._log.texts(seqs).items():
                for reason in reasons(text):
                    self._explain(seq, reason.effect)
                if seq in explained_later:
                    self._explain(seq, text)

    def remove(self, seqs: Iterable[int]) -> None:
        wanted = each(seqs)
        with self._db.write() as sql:
            sql.execute(f"DELETE FROM explained WHERE seq IN {EACH}", (wanted,))
            sql.execute(
                f"DELETE FROM causes WHERE effect IN {EACH} OR cause IN {EACH}", (wanted,) * 2
            )

    def of(self, seqs: Iterable[int]) -> dict[int, list[str]]:
        found = {m.seq: self._behind(m, float("inf")) for m in self._log.by_seq(seqs)}
        return {seq: [cause.id for cause in causes] for seq, causes in found.items() if causes}

    def asked_about(self, text: str, until: float) -> dict[int, float]:
        """For "why did X?", the messages that explain X, and the chain of causes behind them."""
        if not (effect := effect_asked_about(text)):
            return {}
        reached = self._explaining(effect, until)
        frontier = self._log.by_seq(reached)
        for _ in range(CHAIN_LENGTH):
            steps = [(m.seq, cause) for m in frontier for cause in self._behind(m, until)]
            frontier = []
            for seq, cause in steps[:MOST_EXPLANATIONS]:
                if cause.seq not in reached:
                    reached[cause.seq] = reached[seq] * STEP_STRENGTH
                    frontier.append(cause)
        return reached

    def _behind(self, message: LoggedMessage, until: float) -> list[LoggedMessage]:
        rows = self._db.read("SELECT cause FROM causes WHERE effect = ?", (message.seq,))
        seqs = [cause for (cause,) in rows]
        for reason in reasons(message.text) if message.role == "user" else ():
            if subject_words(reason.cause):
                explained = self._explaining(reason.cause, until)
                named = [*explained, *self._phrases.by_words(reason.cause, until)]
                seqs += [seq for seq in named if seq != message.seq][:1]
        return [cause for cause in self._log.by_seq(seqs) if cause.at.timestamp() <= until]

    def _explaining(self, effect: str, until: float) -> dict[int, float]:
        if not (stems := subject_words(effect)[:MOST_STEMS]):
            return {}
        newest = (
            "SELECT * FROM (SELECT seq FROM explained WHERE stem = ? ORDER BY seq DESC LIMIT {})"
        )
        rows = self._db.read(
            f"""SELECT seq, count(*) AS matched
                FROM ({" UNION ALL ".join([newest.format(EXPLANATIONS_PER_STEM)] * len(stems))})
                JOIN message_headers USING (seq) WHERE said_at <= ?
                GROUP BY seq HAVING matched >= ?
                ORDER BY matched DESC, said_at DESC LIMIT {MOST_EXPLANATIONS}""",
            (*stems, until, LEAST_SHARE * len(stems)),
        )
        return {seq: (matched / len(stems)) ** 0.5 for seq, matched in rows}

    def _explain(self, seq: int, effect: str) -> None:
        with self._db.write() as sql:
            sql.executemany(
                "INSERT OR IGNORE INTO explained VALUES (?, ?)",
                [(stem, seq) for stem in subject_words(effect)[:MOST_STEMS]],
            )

    def _said_before(self, message: LoggedMessage) -> LoggedMessage | None:
        """The same person's last message, if at most one reply lies between."""
        earlier = reversed(self._log.before(message, 2))
        return next((m for m in earlier if (m.role, m.speaker) == ("user", message.speaker)), None)
