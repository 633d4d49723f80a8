"""Erasing messages, what a model made of them, and the means of bringing them back."""
