"""Whether each submind speaks when it should, and is silent when it should not."""
