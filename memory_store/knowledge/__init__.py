"""What is known of the user: facts, gists and themes, and the block that shows them to a model."""
