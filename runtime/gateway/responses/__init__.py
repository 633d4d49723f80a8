"""OpenAI's Responses protocol, translated to and from its chat protocol."""
