"""The cross-validation curve and the coefficient path."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from modeldossier.report.figures.theme import COLOURS, FAINT, MUTED, inches, panels
from modeldossier.report.numbers import number
from modeldossier.report.results import Results, Row


def tuning(results: Results) -> Figure:
    fit = results.rows("fits", variant="prescaled")[0]
    curve = results.select("cv", variant="prescaled")
    ranks = results.ranks("coefficient_standardized", "glm")
    order = sorted(results.select("path")["predictor"].unique(), key=lambda p: ranks[p]["rank"])
    names = [results.name(predictor, most=20) for predictor in order[: len(COLOURS)]]
    room = 0.45 + inches([*names, "Fixed penalty"])
    figure, axes = panels(1 + (len(curve) > 0), 2, 1.7, gap=0.6, right=room)
    if len(curve):
        x, mean, se = np.log10(curve["lambda"]), curve["deviance"], curve["se"]
        axes[0].fill_between(x, mean - se, mean + se, color=COLOURS[0], alpha=0.18, lw=0)
        axes[0].plot(x, mean, color=COLOURS[0])
        axes[0].set_title("Cross-validated deviance")
    leaders = list(zip(names, _path(axes[-1], results, order), strict=False))
    marks = [_penalty_axis(panel, fit) for panel in axes][-1]
    axes[-1].legend(
        [line for _, line in leaders + marks],
        [name for name, _ in leaders + marks],
        loc="upper left",
        bbox_to_anchor=(1.02, 1),
        borderaxespad=0,
        handlelength=1.8,
    )
    return figure


def _path(panel: Axes, results: Results, order: list[str]) -> list[Line2D]:
    paths = dict(list(results.select("path").groupby("predictor")))
    lines = []
    for index, predictor in enumerate(order):
        path = paths[predictor]
        lines += panel.plot(np.log10(path["lambda"]), path["value"], color=FAINT, lw=0.7, zorder=1)
        if index < len(COLOURS):
            lines[-1].set(color=COLOURS[index], ls="--" if index % 2 else "-", lw=1.2, zorder=2)
    panel.set_title("Standardized coefficients")
    return lines


def _penalty_axis(panel: Axes, fit: Row) -> list[tuple[str, Line2D]]:
    panel.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=2))
    panel.xaxis.set_major_formatter(FuncFormatter(lambda power, _: number(10**power, 1)))
    panel.set_xlabel("Penalty (lambda), log scale")
    marks = {"lambda.min": (fit["lambda_min"], ":"), "lambda.1se": (fit["lambda_1se"], "-.")}
    if fit["lambda"] not in (fit["lambda_min"], fit["lambda_1se"]):
        marks["Fixed penalty"] = (fit["lambda"], "-")
    return [
        (name, panel.axvline(np.log10(penalty), color=MUTED, lw=0.8, ls=dash))
        for name, (penalty, dash) in marks.items()
        if penalty
    ]
