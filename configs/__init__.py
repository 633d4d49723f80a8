"""Profiles and prompts, kept as files."""
