"""The report's formats, and the text that its authors add."""

from typing import Literal

from modeldossier.config.section import Section


class ReportOptions(Section):
    formats: tuple[Literal["html", "pdf", "docx"], ...] = ("html", "pdf", "docx")
    """The formats to render."""
