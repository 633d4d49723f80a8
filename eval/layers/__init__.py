"""`nca eval layers`: whether each layer does its part in the running loop."""
