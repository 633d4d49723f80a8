"""A memory as its owner looks through it: pages, search, people and counts."""
