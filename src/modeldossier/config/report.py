"""The report's formats, and the text that its authors add."""

from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from modeldossier.config.section import Section

Format = Literal["html", "pdf", "docx"]


class ReportOptions(Section):
    formats: tuple[Format, ...] = Field(default=("html", "pdf", "docx"), min_length=1)
    """The formats to render."""
    title: str = Field(default="", max_length=120)
    """The report's title. Absent: one that names the outcome."""
    owner: str = Field(default="", max_length=120)
    """Who answers for the model."""
    version: str = Field(default="", max_length=40)
    """The model's version, in your own scheme."""
    purpose: str = ""
    """What the model is for. Plain text; a blank line starts a paragraph."""
    limitations: str = ""
    """The limitations that the authors know of. Plain text."""
    responses: dict[str, str] = Field(default_factory=dict)
    """The authors' responses, by the code of a disclosure or the name of a predictor."""
    sign_off: tuple[str, ...] = Field(
        default=("Owner", "Validator", "Approver"), min_length=1, max_length=4
    )
    """The roles in the sign-off block."""
    clinical: bool | None = None
    """Show the cohort, the flow of rows, calibration and decision curves, and odds or hazard
    ratios. Absent: for a Cox model, a binomial one with no hold-out, or with `external`."""
    paper: Literal["a4", "letter"] = "a4"
    """The paper size of the PDF, and of the Word file unless `reference_docx` sets it."""
    logo: Path | None = None
    """A PNG or JPEG image for the first page."""
    reference_docx: Path | None = None
    """A Word document whose styles, margins, headers and footers the Word report takes."""

    @field_validator("logo")
    @classmethod
    def _is_picture(cls, path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
            raise ValueError("give a .png or .jpg file")
        return path

    @field_validator("reference_docx")
    @classmethod
    def _is_word(cls, path: Path | None) -> Path | None:
        if path and path.suffix.lower() != ".docx":
            raise ValueError("give a .docx file")
        return path

    def files(self) -> dict[str, Path]:
        """The files that the report reads, by their key."""
        named = {"logo": self.logo, "reference_docx": self.reference_docx}
        return {key: path for key, path in named.items() if path}
