"""The user's logo, and the reference document that styles the Word report."""

import shutil
from pathlib import Path
from string import Template
from zipfile import BadZipFile, ZipFile, ZipInfo

from modeldossier.config.report import ReportOptions
from modeldossier.errors import InputError
from modeldossier.report.source import TEMPLATES

# In twentieths of a point.
_PAPER = {"a4": (11906, 16838), "letter": (12240, 15840)}
_LOGO_BOX_CM = (5.4, 1.0)


def write_logo(logo: Path, path: Path) -> float:
    """Write the logo as a small PNG, with no metadata. Return its height on the page, in cm."""
    from PIL import Image, ImageOps

    try:
        with Image.open(logo, formats=["PNG", "JPEG"]) as opened:
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(
            f"report.logo: {logo.name} can't be read as a picture. Save it as a PNG or JPEG file."
        ) from error
    picture.thumbnail((1600, 300))
    picture.info.clear()
    picture.save(path)
    widest, highest = _LOGO_BOX_CM
    return min(highest, widest * picture.height / picture.width)


def write_reference(options: ReportOptions, dossier: str, path: Path) -> None:
    if options.reference_docx:
        _check_word(options.reference_docx)
        shutil.copyfile(options.reference_docx, path)
        return
    # Pandoc takes the parts that are absent here from its own reference document.
    width, height = _PAPER[options.paper]
    with ZipFile(path, "w") as document:
        for part in sorted((TEMPLATES / "theme/word").glob("*.xml*")):
            xml = Template(part.read_text(encoding="utf-8"))
            folder = "word/_rels" if part.suffix == ".rels" else "word"
            filled = xml.substitute(width=width, height=height, dossier=dossier)
            # A bare ZipInfo has a fixed date. Pandoc copies some parts with theirs.
            document.writestr(ZipInfo(f"{folder}/{part.name}"), filled)


def _check_word(path: Path) -> None:
    try:
        with ZipFile(path) as document:
            document.getinfo("word/styles.xml")
    except (BadZipFile, KeyError) as error:
        raise InputError(
            f"report.reference_docx: {path.name} is not a Word document. "
            "Save it from Word as a .docx file, with no password."
        ) from error
