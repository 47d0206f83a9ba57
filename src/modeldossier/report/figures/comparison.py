"""Double lift, and dislocation by the size of the change and by predictor."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from modeldossier.report.contents import Contents
from modeldossier.report.excerpt import Excerpt
from modeldossier.report.figures.categories import name_places, place_name, small_panels, title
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
    tick,
    top_legend,
    values,
)
from modeldossier.report.text import shorten
from modeldossier.report.views.comparison import Dislocated, Panel, Replacement

_ACTUAL: dict[str, Any] = {"color": INK, "marker": "o", "linestyle": ""}


def _heading(panel: Panel) -> str:
    name = model_name(panel.model)
    return f"{shorten(name, 16)}: {shorten(panel.class_name, 12)}" if panel.class_name else name


def double_lift(contents: Contents, view: Replacement) -> Figure:
    models = list(dict.fromkeys([view.current, *(panel.model for panel in view.panels)]))
    legend = legend_height(len(models) + 1)
    figure, axes = panels(len(view.panels), 3, 1.45, gap=0.55, legend=legend)
    for drawn, panel in zip(axes, view.panels, strict=True):
        x = values(panel.rows, "bin")
        for model, column in ((view.current, "predicted_against"), (panel.model, "predicted")):
            drawn.plot(x, values(panel.rows, column), **model_curve(model))
        drawn.vlines(x, values(panel.rows, "low"), values(panel.rows, "high"), color=MUTED, lw=0.6)
        drawn.plot(x, values(panel.rows, "actual"), **_ACTUAL)
        drawn.set_xticks(x)
        drawn.set_title(_heading(panel))
        drawn.set_xlabel("Bin, from lower to higher")
    axes[0].set_ylabel("Events per unit of time" if contents.family.is_censored else "Mean outcome")
    lines = [(model_name(model), model_curve(model)) for model in models]
    top_legend(figure, [("Actual", _ACTUAL), *lines])
    return figure


def dislocation(contents: Contents, view: Replacement) -> Figure:
    figure, axes = panels(len(view.panels), 2, 1.25, gap=0.55, below=0.45, legend=legend_height(2))
    in_units = contents.family.in_outcome_units
    for drawn, panel in zip(axes, view.panels, strict=True):
        bands = len(panel.rows) // 2
        for side, colour in enumerate((FAINT, MUTED)):
            shares = values(panel.rows[side * bands :][:bands], "share")
            drawn.bar(np.arange(bands) + 0.3 + 0.4 * side, shares, 0.4, color=colour)
        edges = values(panel.rows[1:bands], "lower") * (1 if in_units else 100)
        drawn.set_xticks(range(1, bands), [tick(edge) for edge in edges], fontsize=6.5)
        drawn.set_xlim(0, bands)
        drawn.yaxis.set_major_formatter(FuncFormatter(per_cent))
        drawn.set_title(_heading(panel))
        drawn.set_xlabel("Change in the prediction" + ("" if in_units else ", per cent"))
    keys = (("As it stands", FAINT), ("Rebalanced", MUTED))
    top_legend(figure, [(name, {"color": colour, "linewidth": 5}) for name, colour in keys])
    return figure


def dislocation_by_predictor(contents: Contents, view: Excerpt[Dislocated]) -> Figure:
    models = [model for model, _ in view.shown[0].by_model]
    places = [len(shown.by_model[0][1]) for shown in view]
    figure, axes = small_panels(places, legend=legend_height(len(models)))
    for panel, shown in zip(axes, view, strict=True):
        cells = shown.by_model[0][1]
        share, x = np.nan_to_num(values(cells, "share")), np.arange(len(cells))
        floor = panel.get_xaxis_transform()
        panel.bar(x, 0.3 * share / share.max(), color="#E9EDF1", transform=floor, zorder=0)
        panel.axhline(0, color=FAINT, zorder=1)
        bands, ends = sum(not row["level"] for row in cells), [0.0]
        for model, rows in shown.by_model:
            change, style = values(rows, "change"), model_line(model)
            panel.plot(x[:bands], change[:bands], **style, markersize=2.4, linewidth=0.9)
            panel.plot(x[bands:], change[bands:], **style, markersize=2.4, linewidth=0)
            ends += change[np.isfinite(change)].tolist()
        margin = 0.1 * np.ptp(ends) or 0.01
        panel.set_ylim(min(ends) - margin, max(ends) + margin)
        if not contents.family.in_outcome_units:
            panel.yaxis.set_major_formatter(FuncFormatter(per_cent))
        name_places(panel, [place_name(row["level"], row["lower"], row["upper"]) for row in cells])
        panel.set_title(title(contents, shown.predictor, shown.class_name))
    top_legend(figure, [(model_name(model), model_line(model)) for model in models])
    return figure
