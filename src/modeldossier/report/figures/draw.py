"""Draw the figures that the templates ask for, as SVG."""

import io
import re
import warnings
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from matplotlib import style

from modeldossier.report.figures.theme import STYLE
from modeldossier.report.results import Results

_FONTS = "'Source Sans Pro', 'Source Sans 3', 'Segoe UI', Helvetica, Arial, 'DejaVu Sans'"


def draw_figures(
    results: Results, wanted: Mapping[str, tuple[str, dict[str, Any]]], folder: Path
) -> None:
    """`wanted` maps a file's name to a "module.function" of this package, and its arguments."""
    # A user's matplotlibrc must not change a dossier's bytes.
    with style.context(["default", STYLE]), warnings.catch_warnings():
        # matplotlib only places the text. Whatever shows the SVG finds the glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for file, (address, arguments) in wanted.items():
            module, name = address.split(".")
            draw = getattr(import_module(f"{__package__}.{module}"), name)
            svg = io.StringIO()
            draw(results, **arguments).savefig(svg, format="svg", metadata={"Date": None})
            text = re.sub(
                r'(<text style="[^"]*font-family: )[^;"]*',
                rf"\1{_FONTS}, sans-serif",
                svg.getvalue(),
            )
            (folder / f"{file}.svg").write_text(text, encoding="utf-8")
