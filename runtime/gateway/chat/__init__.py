"""OpenAI's chat protocol, as its clients speak it to us."""
