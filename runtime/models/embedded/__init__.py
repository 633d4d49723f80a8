"""The chat model that llama.cpp runs on this machine."""
