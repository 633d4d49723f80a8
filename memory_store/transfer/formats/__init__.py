"""Readers that turn other products' files, and our own, into export records."""
