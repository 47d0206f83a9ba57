"""The ROC curves, and each grade's bad rate against its prediction."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from modeldossier.report.contents import Contents
from modeldossier.report.figures.categories import name_places
from modeldossier.report.figures.theme import (
    FAINT,
    INK,
    MUTED,
    legend_height,
    model_curve,
    model_line,
    model_name,
    panels,
    per_cent,
    top_legend,
    values,
)
from modeldossier.report.text import shorten
from modeldossier.report.views.decisions import Curve, Grades


def roc(contents: Contents, view: Sequence[Curve]) -> Figure:
    figure, (curve, gap) = panels(2, 2, 1.9, legend=legend_height(len(view)))
    lines = [(model_name(each.model), model_curve(each.model)) for each in view]
    for each, (_, style) in zip(view, lines, strict=True):
        every, good, bad = (
            values(each.points, column) for column in ("declined", "good_declined", "bad_declined")
        )
        curve.plot(good, bad, **style)
        gap.plot(every, bad - good, **style)
    curve.plot([0, 1], [0, 1], color=FAINT, zorder=0)
    curve.set(title="ROC curve", xlabel="Good rows declined", ylabel="Bad rows declined")
    gap.set(title="Separation", xlabel="All rows declined", ylabel="Bad less good declined")
    for axis in (curve.xaxis, curve.yaxis, gap.xaxis, gap.yaxis):
        axis.set_major_formatter(FuncFormatter(per_cent))
    top_legend(figure, lines)
    return figure


def grades(contents: Contents, view: Grades) -> Figure:
    figure, (panel,) = panels(1, 1, 1.5, above=0.1, below=0.6, legend=legend_height(2))
    x, predicted = np.arange(len(view.rows)), {**model_line(contents.record), "marker": "_"}
    actual: dict[str, Any] = {"color": INK, "marker": "o", "linestyle": ""}
    panel.plot(x, values(view.rows, "predicted"), **predicted)
    panel.vlines(x, values(view.rows, "low"), values(view.rows, "high"), color=MUTED, lw=0.6)
    panel.plot(x, values(view.rows, "actual"), **actual)
    panel.yaxis.set_major_formatter(FuncFormatter(per_cent))
    panel.set_ylabel("Bad rate")
    name_places(panel, [shorten(row["grade"], 12) for row in view.rows])
    top_legend(figure, [("Actual", actual), ("Predicted", predicted)])
    return figure
