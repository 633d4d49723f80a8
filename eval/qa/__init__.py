"""Question answering on LoCoMo, LongMemEval and anyone's own conversations."""
