"""The rankings side by side, their rank ranges, and the rules' coefficients."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from modeldossier.report.figures.theme import (
    FAINT,
    INK,
    MODEL_LINES,
    MUTED,
    named_panels,
    number_axis,
)
from modeldossier.report.results import MODELS, Results, Row
from modeldossier.report.text import shorten


def _column(rows: dict[str, Row], predictors: list[str], name: str) -> np.ndarray:
    return np.array([rows.get(predictor, {}).get(name) for predictor in predictors], dtype=float)


def _names(results: Results, predictors: list[str]) -> list[str]:
    return [results.name(predictor, most=28) for predictor in predictors]


def _bars(panel: Axes, values: np.ndarray, colour: str | list[str]) -> None:
    panel.hlines(range(len(values)), 0, np.nan_to_num(values), color=colour, lw=6, capstyle="butt")
    panel.axvline(0, color=MUTED, lw=0.6)
    # An empty row would read as zero.
    for row in np.flatnonzero(np.isnan(values)).tolist():
        panel.text(0, row, " not computed", color=MUTED, size=6.5, va="center_baseline")


def importance(results: Results, predictors: list[str], model: str) -> Figure:
    rankings = [ranking for ranking in results.rankings if ranking.about["model"] == model]
    titles = [ranking.about["title"] for ranking in rankings]
    across = 3 if len(rankings) in (5, 6, 9) else 4
    figure, axes = named_panels(_names(results, predictors), titles, across, below=0.25)
    for panel, ranking in zip(axes, rankings, strict=True):
        value, low, high = (
            _column(ranking.predictors, predictors, name) for name in ("value", "low", "high")
        )
        _bars(panel, value, MODEL_LINES[model]["color"])
        panel.hlines(range(len(predictors)), low, high, color=INK, lw=0.8)
    return figure


def rank_ranges(results: Results, predictors: list[str]) -> Figure:
    rankings = [ranking for ranking in results.rankings if ranking.has_ranges]
    titles = [f"{MODELS[r.about['model']]}: {r.about['title']}" for r in rankings]
    figure, axes = named_panels(_names(results, predictors), titles, 3, below=0.4)
    for panel, ranking in zip(axes, rankings, strict=True):
        rank, low, high = (
            _column(ranking.predictors, predictors, name)
            for name in ("rank", "rank_low", "rank_high")
        )
        style = {**MODEL_LINES[ranking.about["model"]], "linestyle": ""}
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


def rule_beta(results: Results, predictors: list[str], classes: list[str], per_sd: bool) -> Figure:
    """One panel per class, with the predictors in one order."""
    titles = [f"Class: {shorten(name, 40)}" if name else "All rules" for name in classes]
    figure, axes = named_panels(_names(results, predictors), titles, 3, below=0.4)
    for panel, name in zip(axes, classes, strict=True):
        rows = results.keyed("rule_beta", "variable", **{"class": name})
        chosen = _column(rows, predictors, "selected") == 1
        colours = [MODEL_LINES["forest"]["color"] if kept else FAINT for kept in chosen]
        _bars(
            panel, _column(rows, predictors, "beta_mean_per_sd" if per_sd else "beta_mean"), colours
        )
        for cutoff in {row["cutoff"] for row in rows.values()} - {None}:
            panel.axvline(cutoff, color=INK, lw=0.9, ls="--")
        panel.set_xlabel(f"Mean absolute slope per {'SD' if per_sd else 'unit'}")
    return figure
