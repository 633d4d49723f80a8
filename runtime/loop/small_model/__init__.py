"""The care that the embedded model needs. Nothing else in the loop knows which model it has."""
