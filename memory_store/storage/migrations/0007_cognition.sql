-- A cognition block is written after the reply only on request, so none is owed.
DELETE FROM work WHERE kind = 'deliberate';
