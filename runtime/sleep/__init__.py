"""Sleep: the steps that a chat model adds, and the order and schedule of them all."""
