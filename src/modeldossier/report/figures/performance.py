"""Calibration and lift on the test rows."""

from matplotlib.figure import Figure

from modeldossier.report.figures.theme import (
    FAINT,
    MODEL_LINES,
    panels,
    top_legend,
)
from modeldossier.report.results import MODELS, Results
from modeldossier.report.text import shorten


def calibration(results: Results, classes: list[str]) -> Figure:
    """Calibration beside lift or, for several classes, calibration above lift."""
    across = max(2, len(classes))
    figure, axes = panels(
        2 * len(classes), across, 1.7 if len(classes) == 1 else 1.25, gap=0.6, legend=0.15
    )
    # An outcome with no natural zero has no ratio to its average.
    relative = results.select("calibration")["lift"].notna().any()
    for name, agreement, lift in zip(classes, axes, axes[len(classes) :], strict=False):
        for model, style in MODEL_LINES.items():
            bins = results.select("calibration", model=model, **{"class": name})
            agreement.vlines(
                bins["predicted"], bins["low"], bins["high"], color=style["color"], lw=0.6
            )
            agreement.plot(bins["predicted"], bins["actual"], **{**style, "linestyle": ""})
            # Tied predictions make unequal bins, so each stands at its middle row.
            middle = 100 * (bins["rows"].cumsum() - bins["rows"] / 2) / bins["rows"].sum()
            lift.plot(middle, bins["lift" if relative else "actual"], **style)
        ends = results.select("calibration", **{"class": name})["predicted"].agg(["min", "max"])
        agreement.plot(ends, ends, color=FAINT, zorder=0)
        if relative:
            lift.axhline(1, color=FAINT, zorder=0)
        lift.set_xlim(0, 100)
        suffix = f": {shorten(name, 60 // across - 5)}" if results.classes else ""
        agreement.set_title(suffix[2:] or "Calibration")
        lift.set_title(("Lift" if relative else "Mean outcome by bin") + suffix)
        agreement.set_xlabel("Mean prediction")
        lift.set_xlabel("Percentile of prediction")
    axes[0].set_ylabel("Mean outcome")
    top_legend(figure, [(MODELS[model], style) for model, style in MODEL_LINES.items()])
    return figure
