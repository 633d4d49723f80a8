"""What one gateway process keeps between requests. None of it is on disk."""
