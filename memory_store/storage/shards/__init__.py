"""Users' files when they are spread over shards: where each is, and how it arrives and leaves."""
