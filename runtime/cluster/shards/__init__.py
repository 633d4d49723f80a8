"""Serving users from several shards, and moving them. Nothing here depends on Ray."""
