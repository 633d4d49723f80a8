"""One model call for a stretch of conversation, and the checks on what it gives back."""
