"""GPUs: what there is, and which actor and model goes where."""
