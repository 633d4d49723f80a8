"""What `nca doctor` checks."""
