"""Data sets, baselines, benchmarks and their reports."""
