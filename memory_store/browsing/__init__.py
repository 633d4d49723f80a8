"""What a user may do with their memory: browse it, correct it, erase it, take it away."""
