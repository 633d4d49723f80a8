"""Whole turns, recorded as the loop records them but with no model."""


def record_turn(memory, message, reply=None, *, inspection=None, sources=()):
    """Sending the same message id again replaces the reply."""
    turns = memory.turns
    with turns._db.write():
        key = turns._start(message, "test", redo=True).key
        spoken = turns._logged(reply) if reply else None
        turns._table.finish(
            key, "done", spoken, inspection and inspection.model_dump_json(), sources
        )
    return turns._table.get(key)
