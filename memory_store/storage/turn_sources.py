"""Which messages were in each turn's prompt, so that forgetting can find what may repeat them.

A prompt has hundreds, nearly all of which the turn before had too. Only the difference is written.
"""

from collections.abc import Iterable

from nca.memory_store.storage.database import EACH, Database, each

# Reading one turn's sources takes a pass over the runs of its chain.
CHAIN_TURNS = 64
_GOES_ON = 2**63 - 1


class TurnSources:
    """Turns are given by their keys. Adding to a turn never takes away what it had."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, turn: int, ids: Iterable[str]) -> None:
        """For a turn that has just been taken."""
        with self._db.write() as sql:
            latest = self._db.read(
                """SELECT turn, chain, (SELECT count(*) FROM chained_turns WHERE chain = it.chain)
                   FROM turn_headers CROSS JOIN chained_turns AS it ON turn = key
                   WHERE conversation = (SELECT conversation FROM turn_headers WHERE key = ?)
                   ORDER BY key DESC LIMIT 1""",
                (turn,),
            )
            previous, chain, length = latest[0] if latest else (0, turn, 0)
            if previous >= turn:  # it is being tried again
                self.add_alone(turn, ids)
                return
            chain = chain if length < CHAIN_TURNS else turn
            find = f"SELECT json_group_array(seq) FROM message_headers WHERE id IN {EACH}"
            seqs = self._db.value(find, (each(ids),))
            sql.execute("INSERT INTO chained_turns VALUES (?, ?)", (turn, chain))
            sql.execute(
                f"""UPDATE source_runs SET last = ?
                    WHERE chain = ? AND last = ? AND seq NOT IN {EACH}""",
                (turn - 1, chain, _GOES_ON, seqs),
            )
            sql.execute(
                "INSERT OR IGNORE INTO source_runs SELECT ?, ?, value, ? FROM json_each(?)",
                (chain, _GOES_ON, turn, seqs),
            )

    def add_alone(self, turn: int, ids: Iterable[str]) -> None:
        """For a turn out of order, such as an imported one."""
        self._db.read(
            f"""INSERT OR IGNORE INTO turn_sources
                SELECT ?, seq FROM message_headers WHERE id IN {EACH}""",
            (turn, each(ids)),
        )

    def of(self, turn: int) -> tuple[str, ...]:
        """Their ids, sorted."""
        rows = self._db.read(
            """SELECT id FROM message_headers WHERE seq IN (
                   SELECT seq FROM turn_sources WHERE turn = ?1 UNION ALL
                   SELECT seq FROM chained_turns JOIN source_runs USING (chain)
                   WHERE turn = ?1 AND ?1 BETWEEN first AND last)
               ORDER BY id""",
            (turn,),
        )
        return tuple(id for (id,) in rows)

    def turns_with(self, seq: int) -> list[int]:
        rows = self._db.read(
            """SELECT turn FROM turn_sources WHERE seq = ?1 UNION
               SELECT turn FROM source_runs JOIN chained_turns USING (chain)
               WHERE seq = ?1 AND turn BETWEEN first AND last""",
            (seq,),
        )
        return [turn for (turn,) in rows]
