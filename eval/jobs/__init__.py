"""Batch jobs on Ray, whose model calls are seeded, counted and cached."""
