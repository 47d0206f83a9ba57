"""One module per importance measure."""
