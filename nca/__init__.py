"""NCA gives a chat model a lasting memory and a mind around it."""
