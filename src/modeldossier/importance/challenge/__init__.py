"""Challenge a frozen model: what it misses, and what it relies on without support."""
