"""Each group's rate of the favourable outcome, and of approval, over its reference group's."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from modeldossier.report.contents import Contents
from modeldossier.report.figures.theme import (
    FAINT,
    INK,
    MUTED,
    ROW,
    inches,
    legend_height,
    model_line,
    model_name,
    name_rows,
    panels,
    top_legend,
    values,
)
from modeldossier.report.views.fairness import Ratios

FOUR_FIFTHS = 0.8


def group_ratios(contents: Contents, view: Ratios) -> Figure:
    names = [contents.name(column, group, 24) for column, group in view.names]
    observed: dict[str, Any] = {"color": INK, "marker": "x"}
    series = [("Actual outcomes", observed, view.observed)]
    series += [(model_name(model), model_line(model), rows) for model, rows in view.by_model]
    height = min(max(ROW * len(names) * (0.8 + 0.45 * len(series)), 0.5), 6.5)
    margins = {"left": 0.15 + inches(names), "above": 0.1, "legend": legend_height(len(series))}
    figure, (panel,) = panels(1, 1, height, **margins)
    name_rows(panel, names)
    for place, (_, style, by_group) in enumerate(series):
        rows = [by_group.get(key, {}) for key in view.names]
        y = np.arange(len(rows)) + 0.7 * ((place + 0.5) / len(series) - 0.5)
        panel.hlines(y, values(rows, "low"), values(rows, "high"), color=style["color"], lw=0.8)
        panel.plot(values(rows, "value"), y, color=style["color"], marker=style["marker"], ls="")
    panel.axvline(1, color=FAINT, zorder=0)
    panel.axvline(FOUR_FIFTHS, color=MUTED, linestyle=":", lw=0.8, zorder=0)
    left, right = panel.get_xlim()
    panel.set_xlim(max(min(left, 0.7), -0.02), min(max(right, 1.1), 4))
    panel.set_xlabel("Ratio to the reference group")
    top_legend(figure, [(name, style | {"linestyle": ""}) for name, style, _ in series])
    return figure
