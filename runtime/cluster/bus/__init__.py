"""Redis streams between the loop and the subminds. Nothing in them needs to last."""
