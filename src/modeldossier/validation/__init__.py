"""External tables, and the exhibits that a reader of a risk model expects."""
