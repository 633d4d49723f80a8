"""Taking a memory away and bringing one in: exports, imports and the formats they read."""
