"""The user's own models, which are measured as they are and never refitted."""
