"""Smooth calibration curves and decision curves, and an external table's calibration bins."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from modeldossier.report.contents import Contents, Row, ShownModel
from modeldossier.report.figures.theme import (
    FAINT,
    INK,
    MUTED,
    legend_height,
    model_curve,
    model_line,
    model_name,
    panels,
    top_legend,
    values,
)
from modeldossier.report.numbers import as_given
from modeldossier.report.text import shorten
from modeldossier.report.views.validation import Curves, Panel

Lines = list[tuple[ShownModel, list[Row]]]
_ALL: dict[str, Any] = {"color": MUTED, "linewidth": 0.9, "linestyle": (0, (1, 1.2))}
_NONE: dict[str, Any] = {"color": INK, "linewidth": 0.6}


def curves(contents: Contents, view: Curves) -> Figure:
    legend = [(model_name(model), model_curve(model)) for model in view.models]
    legend += [("Act on all", _ALL), ("Act on none", _NONE)]
    figure, axes = panels(2 * len(view.horizons), 2, 1.75, legend=legend_height(len(legend)))
    for horizon, left, right in zip(view.horizons, axes[::2], axes[1::2], strict=True):
        when = "" if horizon is None else f" at {as_given(horizon)}"
        left.set(title=f"Calibration{when}", xlabel="Predicted risk", ylabel="Observed risk")
        right.set(title=f"Decision curve{when}", xlabel="Threshold of risk", ylabel="Net benefit")
        for draw, panel, lines in (
            (_calibration, left, view.calibration.get(horizon)),
            (_decisions, right, view.decisions.get(horizon)),
        ):
            if lines:
                draw(panel, lines)
            else:
                panel.text(0.5, 0.5, "Too few events", transform=panel.transAxes, ha="center")
    top_legend(figure, legend)
    return figure


def _calibration(panel: Axes, lines: Lines) -> None:
    top = 0.0
    for model, rows in lines:
        x, y, low, high = (values(rows, name) for name in ("predicted", "actual", "low", "high"))
        panel.plot(x, y, **model_curve(model))
        if model is lines[0][0]:
            panel.fill_between(x, low, high, color=model_line(model)["color"], alpha=0.15, lw=0)
        top = max(top, x.max(), y.max())
    top = min(1.1 * top, 1)
    panel.plot([0, top], [0, top], color=FAINT, zorder=0)
    panel.set(xlim=(0, top), ylim=(0, top))


def _decisions(panel: Axes, lines: Lines) -> None:
    top, last, everyone = 0.0, 0.0, dict[float, float]()
    for model, rows in lines:
        x, y = values(rows, "threshold"), values(rows, "net_benefit")
        panel.plot(x, y, **model_curve(model))
        everyone |= {row["threshold"]: row["treat_all"] for row in rows}
        top, last = max(top, y.max(), *everyone.values()), max(last, x[y != 0].max(initial=x[0]))
    panel.plot(*zip(*sorted(everyone.items()), strict=True), **_ALL, zorder=1)
    panel.axhline(0, **_NONE)
    top = top if top > 0 else 0.01
    panel.set(xlim=(0, min(1.1 * last, 1)), ylim=(-0.2 * top, 1.1 * top))


def bins(contents: Contents, view: list[Panel]) -> Figure:
    models = {model.name: model for panel in view for model, _ in panel.lines}.values()
    right = 3.2 if len(view) == 1 else 0.2
    figure, axes = panels(len(view), 4, 1.7, right=right, legend=legend_height(len(models)))
    for panel, shown in zip(axes, view, strict=True):
        for model, rows in shown.lines:
            x, y, low, high = (values(rows, n) for n in ("predicted", "actual", "low", "high"))
            style = model_line(model)
            panel.vlines(x, low, high, color=style["color"], lw=0.6)
            panel.plot(x, y, color=style["color"], marker=style["marker"], linestyle="")
            panel.plot([x.min(), x.max()], [x.min(), x.max()], color=FAINT, zorder=0)
        panel.set(title=shorten(shown.title, 14) or "Calibration", xlabel="Mean prediction")
    axes[0].set_ylabel("Mean outcome")
    top_legend(figure, [(model_name(m), model_line(m) | {"linestyle": ""}) for m in models])
    return figure
