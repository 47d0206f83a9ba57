"""The forest's effect curves beside the GLM's."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from modeldossier.report.figures.theme import (
    COLOURS,
    MARKERS,
    MODEL_LINES,
    MUTED,
    inches,
    name_rows,
    panels,
    top_legend,
)
from modeldossier.report.results import MODELS, Results
from modeldossier.report.text import shorten

_LEVEL_LETTERS = 22


def curves(results: Results, predictors: list[str], classes: list[str]) -> Figure:
    factors = [p for p in predictors if results.predictors[p]["kind"] == "factor"]
    levels = results.select("curves", predictor=factors, **{"class": classes[0]})
    height = max([1.25, *(0.11 * levels["predictor"].value_counts())])
    room = max(0.6, 0.15 + inches(shorten(level, _LEVEL_LETTERS) for level in levels["level"]))
    across = 3 if room < 0.8 and len(predictors) != 4 else 2
    legend = 0.2 if len(classes) < 3 else 0.35
    figure, axes = panels(
        len(predictors), across, height, left=room, gap=room, above=0.25, below=0.35, legend=legend
    )
    # One scale for all, or a slight effect would fill its panel as a large one does.
    drawn = results.select("curves", predictor=predictors, **{"class": classes})[list(MODEL_LINES)]
    low, high = drawn.min().min(), drawn.max().max()
    margin = 0.06 * (high - low) or 0.5
    for panel, predictor in zip(axes, predictors, strict=True):
        (panel.set_xlim if predictor in factors else panel.set_ylim)(low - margin, high + margin)
        panel.set_title(results.name(predictor, most=56 // across))
        for index, name in enumerate(classes):
            curve = results.select("curves", predictor=predictor, **{"class": name})
            for model in MODEL_LINES:
                style = _style(model, index if results.classes else None)
                if predictor in factors:
                    _levels(panel, curve, model, style, named=index == 0 and model == "glm")
                else:
                    panel.plot(curve["x"], curve[model], **{**style, "marker": ""})
        if predictor not in factors:
            panel.set_xlabel(shorten(results.predictors[predictor]["unit"] or "", 72 // across))
    lines = [(MODELS[model], _style(model, None)) for model in MODEL_LINES]
    if results.classes:
        lines = [(MODELS[m], {**_style(m, 0), "color": MUTED}) for m in MODEL_LINES]
        lines += [(name, _style("glm", index)) for index, name in enumerate(classes)]
    top_legend(figure, lines)
    return figure


def _style(model: str, index: int | None) -> dict[str, Any]:
    """With classes, colour and marker tell the class, and the forest is dashed and hollow."""
    style = dict(MODEL_LINES[model])
    if index is not None:
        style |= {"color": COLOURS[index], "marker": MARKERS[index]}
    return style | ({"markerfacecolor": "none", "markersize": 4} if model == "forest" else {})


def _levels(
    panel: Axes, curve: pd.DataFrame, model: str, style: dict[str, Any], *, named: bool
) -> None:
    panel.plot(curve[model], range(len(curve)), **{**style, "linestyle": ""})
    if named:
        name_rows(panel, [shorten(level, _LEVEL_LETTERS) for level in curve["level"]])
