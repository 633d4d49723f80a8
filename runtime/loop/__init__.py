"""One turn, from message to speech."""
