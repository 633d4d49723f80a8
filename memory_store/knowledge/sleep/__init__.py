"""Themes and the story, by rules (`themes`, `story`) or by a model (`reflection`, `narration`).

`run` takes the `steps` of a sleep that was asked for. `background` takes them when they fall due.
"""
