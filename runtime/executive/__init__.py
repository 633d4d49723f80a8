"""Tools, the action gate, drives and learning."""
