"""A model reads the `backlog` in `batches`, by `extraction` or, if it is weak, by `selection`."""
