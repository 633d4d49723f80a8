"""The memory part of a prompt.

`builder` joins the opening, which stays the same through a conversation (`standing`, then
`background`), to what is `found` for one message. `stored_prompts` keeps what a model was sent.
"""
