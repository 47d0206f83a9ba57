"""One look for every figure: Okabe and Ito's colours, and panels laid out in inches.

matplotlib's layout engines draw each figure twice, so margins are set from the labels' lengths.
"""

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import offset_copy

from modeldossier.report.contents import Row, ShownModel
from modeldossier.report.text import sentence, shorten

INK, MUTED, FAINT = "#1F2933", "#52606D", "#CBD2D9"
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS = ("o", "s", "^", "D", "v", "P")
DASHES = ("-", "--", ":", "-.")
WIDTH = 6.7
LETTER = 0.057  # inches, on average
LEGEND_COLUMNS = 4
ROW = 0.135  # inches for each named row

STYLE: dict[str, Any] = {
    "font.size": 7.5,
    "text.color": INK,
    "text.parse_math": False,
    "text.hinting": "none",
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.titlepad": 5,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.2,
    "legend.frameon": False,
    # Text stays text: smaller, searchable, and set by a renderer that knows every script.
    "svg.fonttype": "none",
    "svg.hashsalt": "modeldossier",
}


def model_line(model: ShownModel) -> dict[str, Any]:
    """Models differ by marker and dash as well as by colour."""
    # When the colours run out, each comes round again with another marker.
    laps, place = divmod(model.place, len(COLOURS))
    return {
        "color": COLOURS[place],
        "marker": MARKERS[(place + laps) % len(MARKERS)],
        "linestyle": DASHES[model.place % len(DASHES)],
    }


def model_curve(model: ShownModel) -> dict[str, Any]:
    """Its line, without the markers."""
    return model_line(model) | {"marker": ""}


def model_name(model: ShownModel) -> str:
    return shorten(sentence(model.label), 30)


def values(rows: Iterable[Row], column: str) -> np.ndarray:
    """An empty number is NaN, which is not drawn."""
    return np.array([row.get(column) for row in rows], dtype=float)


def inches(labels: Iterable[str]) -> float:
    """The longest label's width in DejaVu Sans, the widest font that may come to show it."""
    font = FontProperties()
    sizes = (text_to_path.get_text_width_height_descent(label, font, False) for label in labels)
    return max((size[0] for size in sizes), default=0) / 72


def tick(value: float, _: object = None) -> str:
    """Short, since the margins are fixed."""
    size, text = abs(value), f"{round(value, 15):z.8g}"
    if size >= 1e12:
        text = f"{value:.3g}"
    elif size >= 1e4:
        unit, suffix = (1e9, "bn") if size >= 1e9 else (1e6, "M") if size >= 1e6 else (1e3, "k")
        text = f"{value / unit:.10g}{suffix}"
    return re.sub(r"e\+?(-?)0?", r"e\1", text).replace("-", "−")


def per_cent(share: float, _: object = None) -> str:
    return f"{tick(round(100 * share, 8))}%"


def number_axis(axis: Any, most: int = 4) -> None:
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(FuncFormatter(tick))


def panels(
    count: int,
    across: int,
    height: float,
    *,
    left: float = 0.65,
    gap: float = 0.7,
    above: float = 0.3,
    below: float = 0.4,
    right: float = 0.2,
    legend: float = 0.0,
) -> tuple[Figure, list[Axes]]:
    """`above` and `below` are each row's room for titles and axes; `legend` is room at the top."""
    down, across = -(-count // across), min(across, count)
    pitch = above + height + below
    total = legend + down * pitch
    wide = (WIDTH - left - right - gap * (across - 1)) / across
    figure = Figure(figsize=(WIDTH, total))
    axes = []
    for index in range(count):
        row, column = divmod(index, across)
        x, y = left + column * (wide + gap), (down - 1 - row) * pitch + below
        axes.append(figure.add_axes((x / WIDTH, y / total, wide / WIDTH, height / total)))
        number_axis(axes[-1].xaxis, max(3, int(wide * 1.8)))
        number_axis(axes[-1].yaxis, 5)
    return figure, axes


def named_panels(
    names: Sequence[str], titles: Sequence[str], across: int, *, below: float = 0.3
) -> tuple[Figure, list[Axes]]:
    """Panels with one row per name, the first at the top, and the names at the left."""
    left = 0.15 + inches(names)
    across = min(across, len(titles), max(1, int((WIDTH - left) / 1.05)))
    letters = int((WIDTH - left) / across / (LETTER * 1.2))
    wrapped = [textwrap.wrap(title, letters, max_lines=3, placeholder="…") for title in titles]
    above = 0.12 + 0.13 * max(map(len, wrapped))
    height = ROW * max(len(names), 4)
    figure, axes = panels(
        len(titles), across, height, left=left, gap=0.28, above=above, below=below
    )
    for index, (panel, title) in enumerate(zip(axes, wrapped, strict=True)):
        panel.set_title("\n".join(title))
        name_rows(panel, names, labelled=index % across == 0)
    return figure, axes


def name_rows(panel: Axes, names: Sequence[str], *, labelled: bool = True) -> None:
    panel.set_ylim(len(names) - 0.5, -0.5)
    panel.yaxis.set_visible(False)
    panel.spines["left"].set_visible(False)
    across = panel.get_yaxis_transform()
    panel.hlines(range(len(names)), 0, 1, transform=across, color="#E9EDF1", lw=0.5, zorder=0)
    beside = offset_copy(across, panel.figure.figure, x=-3, units="points")
    # Plain text costs a tenth of what tick labels do.
    for row, name in enumerate(names if labelled else ()):
        panel.text(0, row, name, transform=beside, ha="right", va="center_baseline")


def legend_height(entries: int) -> float:
    return 0.15 * -(-entries // LEGEND_COLUMNS)


def top_legend(figure: Figure, lines: Sequence[tuple[str, dict[str, Any]]]) -> None:
    handles = [Line2D([], [], **style) for _, style in lines]
    labels = [shorten(label, 20) for label, _ in lines]
    figure.legend(
        handles, labels, loc="upper center", ncols=LEGEND_COLUMNS, borderaxespad=0, handlelength=2.6
    )
