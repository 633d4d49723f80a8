"""The memory part of a prompt: what always stands, what a message finds, and the background."""
