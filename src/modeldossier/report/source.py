"""Fill the Quarto document from the views. Its prose is in reports/."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from markupsafe import Markup

from modeldossier.config.report import ReportOptions
from modeldossier.locations import ROOT
from modeldossier.report import numbers, pipe_table, text, views
from modeldossier.report.contents import Contents

TEMPLATES = ROOT / "reports"
_VIEWS = {
    module.name: import_module(f"{views.__name__}.{module.name}")
    for module in iter_modules(views.__path__)
}
_FILTERS = (
    numbers.as_given,
    numbers.band,
    numbers.count,
    numbers.day,
    numbers.edge,
    numbers.estimate,
    numbers.fixed,
    numbers.moment,
    numbers.number,
    numbers.p_value,
    numbers.percent,
    numbers.points_estimate,
    numbers.rank_range,
    numbers.rate,
    numbers.ratio,
    numbers.share_estimate,
    numbers.signed,
    numbers.signed_percent,
    numbers.total,
    pipe_table.table,
    text.one_line,
    text.opening,
    text.paragraphs,
    text.sentence,
    text.shorten,
    text.stopped,
)


@dataclass(frozen=True)
class Source:
    qmd: str
    figures: dict[str, tuple[str, Any]]
    """Each figure that the document shows, by file name: "module.function", and its view."""


def fill(
    contents: Contents,
    provenance: Mapping[str, Any],
    options: ReportOptions,
    logo_height: float | None = None,
) -> Source:
    figures = {}

    def figure(address: str, view: object, *, file: str = "") -> Markup:
        file = file or address.partition(".")[2]
        figures[file] = address, view
        return Markup(file)

    environment = text.environment(TEMPLATES)
    environment.filters.update({function.__name__: function for function in _FILTERS})
    environment.globals.update(
        contents=contents,
        views=_VIEWS,
        name=contents.name,
        facts=contents.facts,
        family=contents.family,
        models=list(contents.models.values()),
        record=contents.record,
        glm=contents.glm,
        refresh=contents.refresh,
        provenance=provenance,
        options=options,
        logo_height=logo_height,
        figure=figure,
    )
    return Source(environment.get_template("report.qmd").render(), figures)
