"""Chat models: one protocol, the servers that speak it, and who may call when."""
