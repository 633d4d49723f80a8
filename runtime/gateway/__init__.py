"""The HTTP face of a running NCA."""
