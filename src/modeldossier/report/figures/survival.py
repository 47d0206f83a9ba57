"""Kaplan-Meier curves by risk group, and calibration at each horizon."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from modeldossier.report.contents import Contents
from modeldossier.report.figures.theme import (
    COLOURS,
    FAINT,
    MARKERS,
    MUTED,
    legend_height,
    model_line,
    model_name,
    panels,
    top_legend,
    values,
)
from modeldossier.report.numbers import as_given, count
from modeldossier.report.text import shorten
from modeldossier.report.views.survival import Calibration, RiskGroups

_LINE = 10  # points between two rows of the numbers at risk


def risk_groups(contents: Contents, view: RiskGroups) -> Figure:
    below = 0.62 + len(view.curves) * _LINE / 72
    figure, (panel,) = panels(1, 1, 1.9, left=1.15, right=0.35, above=0.1, below=below, legend=0.15)
    grid, lines = values(view.curves[0], "follow_up"), []

    def write(x: float, line: int, text: str, shift: float = 0, **style: Any) -> None:
        place = offset_copy(
            panel.get_xaxis_transform(), figure, shift, -38 - line * _LINE, "points"
        )
        panel.text(x, 0, text, transform=place, **style)

    write(0, 0, "Still followed", -20, ha="right", color=MUTED)
    places = {1: [0], 2: [0, 1], 3: [0, 2, 1], 4: [0, 2, 3, 1]}[len(view.curves)]
    for line, (name, curve, place) in enumerate(zip(view.names, view.curves, places, strict=True)):
        style: dict[str, Any] = {"color": COLOURS[place], "marker": MARKERS[place]}
        survival, low, high = (values(curve, column) for column in ("survival", "low", "high"))
        known = ~np.isnan(survival)
        panel.plot(grid[known], survival[known], **style)
        low, high = np.nan_to_num([low[known], high[known]], nan=1)
        panel.fill_between(grid[known], low, high, color=COLOURS[place], alpha=0.12, lw=0)
        lines.append((name, style))
        write(0, line + 1, name, -20, ha="right", color=COLOURS[place])
        for row in curve:
            at_risk = "–" if row["at_risk"] is None else count(row["at_risk"])
            write(row["follow_up"], line + 1, at_risk, ha="center")
    panel.set_xlim(0, grid[-1] * 1.02)
    # Where events are rare, the whole scale would leave the curves on top of each other.
    panel.set_ylim(0 if panel.get_ylim()[0] < 0.5 else None, 1.005)
    panel.set_xticks(grid, [as_given(point) for point in grid])
    panel.set_xlabel(shorten(contents.facts["follow_up"], 60))
    panel.set_ylabel("Share free of the event")
    top_legend(figure, lines)
    return figure


def calibration(contents: Contents, view: Calibration) -> Figure:
    # A lone panel keeps the width of one of two.
    right = 3.4 if len(view.horizons) == 1 else 0.2
    legend = legend_height(len(view.models))
    figure, axes = panels(len(view.horizons), 3, 1.6, gap=0.5, right=right, legend=legend)
    for index, (horizon, panel) in enumerate(zip(view.horizons, axes, strict=True)):
        for model in view.models:
            bins, style = view.bins.get((horizon, model.name), []), model_line(model)
            predicted, actual, low, high = (
                values(bins, column) for column in ("predicted", "actual", "low", "high")
            )
            panel.vlines(predicted, low, high, color=style["color"], lw=0.6)
            panel.plot(predicted, actual, **{**style, "linestyle": ""})
        panel.plot(ends := panel.get_xlim(), ends, color=FAINT, zorder=0)
        panel.set_title(f"At {as_given(horizon)}")
        panel.set_xlabel("Mean predicted risk")
        panel.set_ylabel("Observed risk" * (index % 3 == 0))
    top_legend(figure, [(model_name(model), model_line(model)) for model in view.models])
    return figure
