"""The trend over a folder's refreshes."""

from typing import Any

from matplotlib.figure import Figure

from modeldossier.report.contents import Contents
from modeldossier.report.figures.theme import (
    COLOURS,
    DASHES,
    FAINT,
    INK,
    MARKERS,
    panels,
    top_legend,
    values,
)
from modeldossier.report.text import sentence
from modeldossier.report.views.refresh import Trend

_PSI = {"score_psi": "Score", "largest_psi": "Largest predictor", "psi_since_first": "Since first"}


def trend(contents: Contents, view: Trend) -> Figure:
    rows, family = view.rows, contents.family
    number = values(rows, "refresh")
    figure, (drift, loss, *gap) = panels(2 + view.has_gap, 3, 1.4, gap=0.6, legend=0.15)
    lines: list[tuple[str, dict[str, Any]]] = [
        (label, {"color": COLOURS[i], "marker": MARKERS[i], "linestyle": DASHES[i]})
        for i, label in enumerate(_PSI.values())
    ]
    for column, (_, style) in zip(_PSI, lines, strict=True):
        drift.plot(number, values(rows, column), **style)
    drift.axhline(view.psi_watch, color=FAINT, zorder=0)
    drift.set_ylim(bottom=0)
    drift.set_title("PSI")
    metric, title = ("gini", "Gini") if family.is_censored else ("deviance", family.deviance_name)
    loss.plot(
        number, values(rows, f"{metric}_before"), color=FAINT, zorder=0, drawstyle="steps-mid"
    )
    loss.vlines(
        number, values(rows, f"{metric}_low"), values(rows, f"{metric}_high"), color=INK, lw=0.6
    )
    loss.plot(number, values(rows, metric), color=INK, marker="o")
    loss.set_title(sentence(title))
    for panel in gap:
        panel.axhline(0, color=FAINT, zorder=0)
        panel.plot(number, values(rows, "gap"), color=INK, marker="o")
        panel.set_title(
            f"Gap from expected{', in SDs' if family.in_outcome_units else ', relative'}"
        )
    for panel in (drift, loss, *gap):
        panel.set_xticks(number[:: -(-len(rows) // 6)])
        panel.set_xlim(0.5, len(rows) + 0.5)
        panel.set_xlabel("Refresh")
    top_legend(figure, lines)
    return figure
