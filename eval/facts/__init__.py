"""What the memory knows of a labelled life, and what it should not believe."""
