"""What is derived from the messages. `layer.Knowledge` wires it together.

`intake` stores a message, and derives what needs no chat model: `provisional` facts, the `graph`,
`episodes`, `disclosures` and a first rating (`reflex`). `reading` has a model turn `stretches` of
messages into `facts`, which the user can put right (`corrections`), and `sleep` draws `insights`
from those. `context` and `portrait` choose from all of it what a model is shown.

The store never calls a model. It gives out `calls`, and checks the `answers` against `evidence`.
"""
