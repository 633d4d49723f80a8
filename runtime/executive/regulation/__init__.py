"""Self-regulation: drives, learned routing, calibration and style."""
