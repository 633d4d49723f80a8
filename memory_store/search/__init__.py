"""Finding traces: the encoder, the index and the ranking."""
