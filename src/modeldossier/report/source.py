"""Fill the Quarto document from the tables. Its prose is in reports/."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from modeldossier.config.report import ReportOptions
from modeldossier.locations import ROOT
from modeldossier.report import numbers, text
from modeldossier.report.results import MODELS, Results

TEMPLATES = ROOT / "reports"
_FILTERS = (
    numbers.count,
    numbers.estimate,
    numbers.fixed,
    numbers.number,
    numbers.percent,
    numbers.rank_range,
    numbers.ratio,
    numbers.share_estimate,
    numbers.signed,
    text.opening,
    text.paragraphs,
    text.sentence,
    text.shorten,
)


@dataclass(frozen=True)
class Source:
    qmd: str
    figures: dict[str, tuple[str, dict[str, Any]]]
    """Each figure that the document shows, by file name: "module.function", and its arguments."""


def fill(
    results: Results,
    provenance: Mapping[str, Any],
    options: ReportOptions,
    logo_height: float | None = None,
) -> Source:
    figures = {}

    def figure(address: str, suffix: str = "", **arguments: object) -> Markup:
        file = address.partition(".")[2] + suffix
        figures[file] = address, arguments
        return Markup(file)

    environment = text.environment(TEMPLATES)
    environment.filters.update({function.__name__: function for function in _FILTERS})
    environment.globals.update(
        results=results,
        rows=results.rows,
        keyed=results.keyed,
        name=results.name,
        facts=results.facts,
        refresh=results.refresh,
        provenance=provenance,
        options=options,
        logo_height=logo_height,
        figure=figure,
        models=MODELS,
    )
    return Source(environment.get_template("report.qmd").render(), figures)
