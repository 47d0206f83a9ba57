"""Read, type, split, code and scale a table."""
