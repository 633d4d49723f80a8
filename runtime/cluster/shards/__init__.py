"""Serving users from several shards, and moving them. Plain Python: the actors only carry calls."""
