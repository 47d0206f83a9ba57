"""The config: its schema, one module per section, and its loader."""
