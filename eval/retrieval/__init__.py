"""Does recall find the evidence? Measured on public data, with no chat model."""
