"""Redis streams between the loop and the subminds. They carry; they do not keep."""
