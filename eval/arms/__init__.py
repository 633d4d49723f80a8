"""The ways of answering that are compared: NCA, its ablations, and the baselines."""
