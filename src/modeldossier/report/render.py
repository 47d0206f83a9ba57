"""Write the report in each format, its figures and the workbook."""

import base64
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from modeldossier.config.report import ReportOptions
from modeldossier.report import attachments, quarto
from modeldossier.report.contents import Contents
from modeldossier.report.source import TEMPLATES, fill

_MEDIA = {".svg": "image/svg+xml", ".png": "image/png", ".woff": "font/woff"}
_EARLY_TARGETS = {"html": "html", "pdf": "typst"}


def write_report(
    tables: Mapping[str, pd.DataFrame],
    provenance: Mapping[str, Any],
    options: ReportOptions,
    folder: Path,
    *,
    models: Mapping[str, str],
    refresh: Mapping[str, Any] | None = None,
    threads: int = 1,
) -> None:
    """Write report.html, report.pdf and report.docx as `options` asks, figures/ and tables.xlsx.

    `models` maps each model's name in the tables to its label inside a sentence, the subject
    first. `refresh` is the content of refresh.json. The report's date is `provenance["created"]`.
    """
    contents = Contents(tables, models, refresh)
    created = datetime.fromisoformat(provenance["created"])
    figures = folder / "figures"
    figures.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(threads) as pool:
        shared = Path(scratch, "source")
        _copy_theme(shared)
        logo = attachments.write_logo(options.logo, shared / "logo.png") if options.logo else None
        if "docx" in options.formats:
            attachments.write_reference(options, provenance["id"], shared / "reference.docx")
        source = fill(contents, provenance, options, logo)
        (shared / "report.qmd").write_text(source.qmd, encoding="utf-8")

        # Starting Quarto costs as much as a format does. The page and the PDF's Typst source only
        # name their figures, so one Quarto writes both while this thread draws.
        early = [target for form, target in _EARLY_TARGETS.items() if form in options.formats]
        written = pool.submit(_render, early, _workspace(shared, "early"), created)
        from modeldossier.report.figures.draw import draw_figures
        from modeldossier.report.workbook import write_workbook

        draw_figures(contents, source.figures, figures)
        jobs = {}
        if "docx" in options.formats:
            jobs["docx"] = pool.submit(_word, _workspace(shared, "word"), figures, created)
        if "pdf" in options.formats:
            jobs["pdf"] = pool.submit(lambda: _pdf(written.result(), figures, created))
        book = folder / "tables.xlsx"
        write_workbook(tables, provenance["id"], created, book, is_review=contents.is_review)
        if "html" in options.formats:
            shutil.copyfile(written.result() / "report.html", folder / "report.html")
            _embed(folder / "report.html", shared, figures)
        for form, job in jobs.items():
            shutil.copyfile(job.result(), folder / f"report.{form}")


def _copy(files: Iterable[Path], folder: Path) -> None:
    """Without permissions, which a read-only install would pass on."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copyfile(file, folder / file.name)


def _copy_theme(folder: Path) -> None:
    _copy((TEMPLATES / "filters").glob("*.lua"), folder / "filters")
    _copy((TEMPLATES / "theme").glob("report.*"), folder / "theme")
    # Quarto's and matplotlib's own fonts are on every machine that can render.
    _copy(quarto.fonts(), folder / "fonts")
    matplotlib = find_spec("matplotlib")
    assert matplotlib is not None and matplotlib.origin is not None
    fallback = Path(matplotlib.origin).parent / "mpl-data/fonts/ttf"
    _copy([fallback / "DejaVuSans.ttf", fallback / "DejaVuSans-Bold.ttf"], folder / "fonts")


def _workspace(shared: Path, name: str) -> Path:
    """Quarto writes beside its input, so each run of it has a folder of its own."""
    return Path(shutil.copytree(shared, shared.with_name(name)))


def _dated(created: datetime) -> dict[str, str]:
    return {"SOURCE_DATE_EPOCH": str(int(created.timestamp()))}


def _render(targets: Sequence[str], work: Path, created: datetime) -> Path:
    if targets:
        arguments = ["render", "report.qmd", "--to", ",".join(targets), "--no-execute"]
        quarto.run(arguments, work, _dated(created))
    return work


def _pdf(work: Path, figures: Path, created: datetime) -> Path:
    _copy(figures.glob("*.svg"), work / "figures")
    quarto.run(["typst", "compile", "report.typ", "--font-path", "fonts"], work, _dated(created))
    return work / "report.pdf"


def _word(work: Path, figures: Path, created: datetime) -> Path:
    _copy(figures.glob("*.svg"), work / "figures")
    _rasterize(work)
    _copy((work / "figures").glob("*.png"), figures)
    return _render(["docx"], work, created) / "report.docx"


def _rasterize(work: Path) -> None:
    """Word needs PNG. Typst makes it with the PDF's fonts, and finds others for any script."""
    drawings = sorted((work / "figures").glob("*.svg"))
    pages = [f'#image("figures/{drawing.name}")' for drawing in drawings]
    document = "#set page(width: auto, height: auto, margin: 0pt)\n" + "#pagebreak()".join(pages)
    (work / "figures.typ").write_text(document, encoding="utf-8")
    options = ["--ppi", "220", "--font-path", "fonts"]
    quarto.run(["typst", "compile", "figures.typ", "page-{p}.png", *options], work)
    for page, drawing in enumerate(drawings, start=1):
        (work / f"page-{page}.png").rename(drawing.with_suffix(".png"))


def _embed(page: Path, shared: Path, figures: Path) -> None:
    """Make the page one file. Users' text cannot match, since its `<` is escaped."""

    def inline(match: re.Match[str]) -> str:
        name = match["name"]
        file = (figures.parent if name.startswith("figures/") else shared) / name
        if not file.exists() and file.suffix == ".woff":  # another Quarto may lack the font
            return match["before"] + "data:,"
        content = base64.b64encode(file.read_bytes()).decode()
        return f"{match['before']}data:{_MEDIA[file.suffix]};base64,{content}"

    head, tag, body = page.read_text(encoding="utf-8").partition("<title>")
    head = re.sub(r'(?P<before>url\(")(?P<name>[^"]+)', inline, head)
    body = re.sub(r'(?P<before><img src=")(?P<name>[^"]+)', inline, body)
    page.write_text(head + tag + body, encoding="utf-8")
