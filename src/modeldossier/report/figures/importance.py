"""The rankings side by side, their rank ranges, and the slopes within tree rules."""

from collections.abc import Iterable, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from modeldossier.report.contents import Contents, Row
from modeldossier.report.figures.theme import (
    FAINT,
    INK,
    MUTED,
    model_line,
    model_name,
    named_panels,
    number_axis,
    values,
)
from modeldossier.report.text import shorten
from modeldossier.report.views.importance import Bars, RankRanges, TreeRuleSlopes


def _column(rows: Mapping[str, Row], predictors: Iterable[str], name: str) -> np.ndarray:
    return values((rows.get(predictor, {}) for predictor in predictors), name)


def _names(contents: Contents, predictors: Iterable[str]) -> list[str]:
    return [contents.name(predictor, most=28) for predictor in predictors]


def _bars(panel: Axes, sizes: np.ndarray, colour: str | list[str]) -> None:
    panel.hlines(range(len(sizes)), 0, np.nan_to_num(sizes), color=colour, lw=6, capstyle="butt")
    panel.axvline(0, color=MUTED, lw=0.6)
    # An empty row would read as zero.
    for row in np.flatnonzero(np.isnan(sizes)).tolist():
        panel.text(0, row, " not given", color=MUTED, size=6.5, va="center_baseline")


def importance(contents: Contents, view: Bars) -> Figure:
    predictors, titles = view.predictors, [column.title for column in view.columns]
    across = 3 if len(titles) in (5, 6) else 5 if len(titles) in (9, 10) else 4
    figure, axes = named_panels(_names(contents, predictors), titles, across, below=0.25)
    for panel, column in zip(axes, view.columns, strict=True):
        value, low, high = (
            _column(column.rows, predictors, name) for name in ("value", "low", "high")
        )
        _bars(panel, value, model_line(view.model)["color"])
        panel.hlines(range(len(predictors)), low, high, color=INK, lw=0.8)
    return figure


def rank_ranges(contents: Contents, view: RankRanges) -> Figure:
    predictors = view.predictors
    titles = [f"{model_name(column.model)}: {column.title}" for column in view.columns]
    figure, axes = named_panels(_names(contents, predictors), titles, 3, below=0.4)
    for panel, column in zip(axes, view.columns, strict=True):
        rank, low, high = (
            _column(column.rows, predictors, name) for name in ("rank", "rank_low", "rank_high")
        )
        style = {**model_line(column.model), "linestyle": ""}
        rows = range(len(predictors))
        panel.hlines(rows, low, high, color=style["color"], lw=4.5, alpha=0.35, capstyle="round")
        panel.plot(rank, rows, **style)
        last = np.nanmax([*high, *rank, 2])
        if last > 40:
            panel.set_xscale("log")
            panel.minorticks_off()
            number_axis(panel.xaxis)
            panel.set_xticks([tick for tick in (1, 3, 10, 30, 100, 300, 1000) if tick <= last])
            panel.set_xlabel("Rank, log scale")
        else:
            step = 1 if last <= 6 else 2 if last <= 9 else 5 if last <= 25 else 10
            panel.set_xticks(sorted({1, *range(step, int(last) + 1, step)}))
            panel.set_xlim(0.4, last + 0.6)
            panel.set_xlabel("Rank")
    return figure


def tree_rule_slopes(contents: Contents, view: TreeRuleSlopes) -> Figure:
    """One panel per class, with the predictors in one order."""
    predictors, classes, per_sd = view.predictors, view.classes, view.per_sd
    titles = [f"Class: {shorten(name, 40)}" if name else "All rules" for name in classes]
    figure, axes = named_panels(_names(contents, predictors), titles, 3, below=0.4)
    for panel, name in zip(axes, classes, strict=True):
        rows = view.rows[name]
        chosen = _column(rows, predictors, "selected") == 1
        colours = [model_line(view.model)["color"] if kept else FAINT for kept in chosen]
        _bars(
            panel, _column(rows, predictors, "beta_mean_per_sd" if per_sd else "beta_mean"), colours
        )
        for cutoff in {row["cutoff"] for row in rows.values()} - {None}:
            panel.axvline(cutoff, color=INK, lw=0.9, ls="--")
        panel.set_xlabel(f"Mean absolute slope per {'SD' if per_sd else 'unit'}")
    return figure
