"""Where the table comes from, and how to read it."""

from modeldossier.config.section import Section


class Query(Section):
    query: str
    """The SQL that returns the table."""
    url_env: str
    """The name of the environment variable that holds the SQLAlchemy URL."""


class TableOptions(Section):
    sheet: str | None = None
    """The Excel sheet to read."""
