"""How much of what matters reaches the reasoner's prompt, asked for or not."""
