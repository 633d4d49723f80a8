"""Chat models that vLLM runs on this machine's GPUs."""
