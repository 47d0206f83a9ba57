"""One-way charts, residuals, and the strength of each effect by period."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from modeldossier.report.contents import Contents, Row
from modeldossier.report.figures.categories import name_places, place_name, small_panels, title
from modeldossier.report.figures.theme import (
    COLOURS,
    FAINT,
    INK,
    legend_height,
    panels,
    tick,
    top_legend,
    values,
)
from modeldossier.report.text import shorten
from modeldossier.report.views.diagnostics import OneWay, Periods, Residuals

_BARS = ("#D5E6F1", "#F3D9C6")
_ACTUAL: list[dict[str, Any]] = [
    {"color": COLOURS[0], "marker": "o", "linestyle": "", "markersize": 2.6},
    {"color": COLOURS[1], "marker": "s", "linestyle": "", "markersize": 2.8, "fillstyle": "none"},
]
_FITTED: list[dict[str, Any]] = [
    {"color": COLOURS[0], "linestyle": "-", "linewidth": 1},
    {"color": COLOURS[1], "linestyle": "--", "linewidth": 1},
]


def _bars(panel: Axes, bottom: np.ndarray, top: np.ndarray, **style: Any) -> None:
    """As one object, since each of matplotlib's own bars takes a millisecond."""
    corners = [
        [(x - 0.42, low), (x - 0.42, high), (x + 0.42, high), (x + 0.42, low)]
        for x, (low, high) in enumerate(zip(bottom, top, strict=True))
    ]
    panel.add_collection(PolyCollection(corners, linewidth=0, zorder=0, **style), autolim=False)


def one_way(contents: Contents, view: Sequence[OneWay]) -> Figure:
    figure, axes = small_panels([len(shown.cells) for shown in view], legend=legend_height(4))
    for panel, shown in zip(axes, view, strict=True):
        samples = list(zip(*shown.cells, strict=True))
        exposure = np.nan_to_num([values(rows, "exposure") for rows in samples])
        tops = 0.4 * exposure.cumsum(axis=0) / (exposure.sum(axis=0).max() or 1)
        bands = sum(not row["level"] for row in samples[0])
        x = np.arange(len(samples[0]))
        for side, rows in enumerate(samples):
            bottom = tops[0] * side
            _bars(
                panel, bottom, tops[side], color=_BARS[side], transform=panel.get_xaxis_transform()
            )
            # A number's missing and special values are no part of its line.
            fitted, apart = values(rows, "expected_rate"), bands or len(rows)
            panel.plot(x[:apart], fitted[:apart], **_FITTED[side], marker="_", markersize=2)
            if apart < len(rows):
                panel.plot(x[apart:], fitted[apart:], "_", color=COLOURS[side], markersize=7)
            panel.plot(x, values(rows, "actual_rate"), **_ACTUAL[side], markeredgewidth=0.7)
        name_places(panel, [place_name(r["level"], r["lower"], r["upper"]) for r in samples[0]])
        panel.set_title(title(contents, shown.predictor, shown.class_name))
    names = ["Actual, training", "Fitted, training", "Actual, test", "Fitted, test"]
    if "cv_folds" in contents.facts:
        names = ["Actual", "Predicted" if contents.is_review else "Predicted, held out"]
    styles = (_ACTUAL[0], _FITTED[0], _ACTUAL[1], _FITTED[1])
    top_legend(figure, list(zip(names, styles, strict=False)))
    return figure


def _estimates(panel: Axes, x: np.ndarray, rows: Sequence[Row], column: str, side: int = 0) -> None:
    panel.vlines(x, values(rows, "low"), values(rows, "high"), color=COLOURS[side], lw=0.7)
    panel.plot(x, values(rows, column), **_ACTUAL[side])


def residuals(contents: Contents, view: Residuals) -> Figure:
    count = len(view.by_class) + view.has_spread + bool(view.distribution)
    figure, axes = panels(count, 3, 1.3, left=0.5, gap=0.5, below=0.45)
    for panel, rows in zip(axes, view.by_class, strict=False):
        _estimates(panel, values(rows, "predicted"), rows, "residual")
        panel.axhline(0, color=FAINT, zorder=0)
        name = rows[0]["class"]
        panel.set_title(f"Mean residual: {shorten(name, 12)}" if name else "Mean residual")
        panel.set_xlabel("Mean prediction")
    if view.has_spread:
        (rows,), panel = view.by_class, axes[1]
        panel.plot(values(rows, "predicted"), spread := values(rows, "spread"), **_ACTUAL[0])
        panel.axhline(1, color=FAINT, zorder=0)
        panel.set_ylim(0, 1.15 * max(np.nanmax(spread), 1.2))
        panel.set_title("Spread of the residuals")
        panel.set_xlabel("Mean prediction")
    if rows := view.distribution:
        panel, actual, expected = axes[-1], values(rows, "actual"), values(rows, "expected")
        _bars(panel, 0 * actual, actual, color=_BARS[0])
        panel.plot(expected, "_", color=INK, markersize=80 / max(len(rows), 4))
        panel.set_ylim(0, 1.08 * max(actual.max(), expected.max()))
        name_places(panel, list(map(_share_name, rows)))
        panel.set_title("Shares by " + rows[0]["of"].replace("zero", "outcome"))
    return figure


def _share_name(row: Row) -> str:
    if row["of"] == "zero":
        return "above zero" if row["upper"] else "zero"
    if row["of"] == "count" and row["upper"] == row["lower"] + 1:
        return tick(row["lower"])
    return place_name("", row["lower"], row["upper"])


def periods(contents: Contents, view: Periods) -> Figure:
    figure, axes = small_panels(list(map(len, view.by_effect)))
    for panel, rows in zip(axes, view.by_effect, strict=True):
        for side in (0, 1):
            x = np.flatnonzero([(row["sample"] == "test") == side for row in rows])
            _estimates(panel, x, [rows[place] for place in x], "strength", side)
        panel.axhline(1, color=FAINT, zorder=0)
        panel.axhline(0, color=FAINT, zorder=0, linestyle=":")
        starts = [row["period"].partition(" to ") for row in rows]
        name_places(panel, [start + "–" * bool(more) for start, more, _ in starts])
        panel.set_title(title(contents, rows[0]["predictor"]))
    return figure
