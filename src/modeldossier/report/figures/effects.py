"""Each model's effect curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from modeldossier.report.contents import Contents, ShownModel
from modeldossier.report.figures.theme import (
    COLOURS,
    MARKERS,
    MUTED,
    inches,
    legend_height,
    model_line,
    model_name,
    name_rows,
    panels,
    top_legend,
    values,
)
from modeldossier.report.text import shorten
from modeldossier.report.views.effects import CurvePanel, Curves

_LEVEL_LETTERS = 22
_HALVES = ("left", "right", "bottom", "top")


def curves(contents: Contents, view: Curves) -> Figure:
    per_class = bool(contents.classes)
    lines = [(model_name(model), _style(model, None)) for model in view.models]
    if per_class:
        lines = [(model_name(m), {**_style(m, 0), "color": MUTED}) for m in view.models]
        lines += [(name, _style(contents.record, i)) for i, name in enumerate(view.classes)]
    levels = [_levels(shown) for shown in view.panels if shown.is_factor]
    height = max([1.25, *(0.11 * len(names) for names in levels)])
    room = max(0.6, 0.15 + inches(name for names in levels for name in names))
    count, legend = len(view.panels), 0.05 + legend_height(len(lines))
    across = 3 if room < 0.8 and count != 4 else 2
    figure, axes = panels(
        count, across, height, left=room, gap=room, above=0.25, below=0.35, legend=legend
    )
    limits = _limits(view)
    for panel, shown in zip(axes, view.panels, strict=True):
        (panel.set_xlim if shown.is_factor else panel.set_ylim)(*limits)
        panel.set_title(contents.name(shown.predictor, most=56 // across))
        _draw(panel, shown, view.models, per_class=per_class)
        if shown.is_factor:
            name_rows(panel, _levels(shown))
        else:
            panel.set_xlabel(shorten(shown.unit, 72 // across))
            _name_special(panel, shown, view.models[0])
    top_legend(figure, lines)
    return figure


def _levels(shown: CurvePanel) -> list[str]:
    return [shorten(row["level"], _LEVEL_LETTERS) for row in shown.by_class[0]]


def _limits(view: Curves) -> tuple[float, float]:
    """One scale for all, or a slight effect would fill its panel as a large one does."""
    rows = [row for shown in view.panels for curve in shown.by_class for row in curve]
    drawn = [values(rows, model.name) for model in view.models]
    low, high = np.nanmin(drawn), np.nanmax(drawn)
    margin = 0.06 * (high - low) or 0.5
    return low - margin, high + margin


def _draw(panel: Axes, shown: CurvePanel, models: list[ShownModel], *, per_class: bool) -> None:
    for index, curve in enumerate(shown.by_class):
        for model in models:
            style, mean = _style(model, index if per_class else None), values(curve, model.name)
            if shown.is_factor:
                panel.plot(mean, range(len(curve)), **{**style, "linestyle": ""})
            else:
                x, amounts = _places(shown), len(curve) - len(shown.special)
                panel.plot(x[:amounts], mean[:amounts], **{**style, "marker": ""})
                if shown.special:
                    panel.plot(x[amounts:], mean[amounts:], **{**style, "linestyle": ""})


def _places(shown: CurvePanel) -> np.ndarray:
    """Along the axis: the amounts, and then the special values, in at most half as much room."""
    x, count = values(shown.by_class[0], "x"), len(shown.special)
    amounts = x[: len(x) - count]
    step = (np.ptp(amounts) or 1.0) * min(0.25, 0.5 / max(count, 1))
    return np.append(amounts, amounts[-1] + step * np.arange(1, count + 1))


def _name_special(panel: Axes, shown: CurvePanel, record: ShownModel) -> None:
    if not (count := len(shown.special)):
        return
    x = _places(shown)
    end, step = x[-count - 1], x[-1] - x[-2]
    panel.axvline(end + step / 2, color=MUTED, linestyle=":", linewidth=0.6)
    panel.set_xlim(right=x[-1] + step / 2)
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(x[0], end)
    panel.set_xticks([tick for tick in ticks if x[0] <= tick <= end])
    low, high = panel.get_ylim()
    for place, name, row in zip(x[-count:], shown.special, shown.by_class[0][-count:], strict=True):
        # In whichever half of the panel the first model's point leaves free.
        below = row[record.name] > (low + high) / 2
        panel.text(
            place,
            0.03 if below else 0.97,
            name,
            transform=panel.get_xaxis_transform(),
            rotation=90 if len(name) * count > 6 else 0,
            ha="center",
            va="bottom" if below else "top",
            color=MUTED,
            fontsize="small",
        )


def _style(model: ShownModel, index: int | None) -> dict[str, Any]:
    """With classes, colour and marker tell the class, and dash and fill tell the model."""
    style = model_line(model)
    if index is not None:
        style |= {"color": COLOURS[index], "marker": MARKERS[index]}
    if model.place == 1:
        style |= {"markerfacecolor": "none", "markersize": 4}
    elif model.place > 1:
        style |= {"fillstyle": _HALVES[(model.place - 2) % len(_HALVES)], "markersize": 4}
    return style
