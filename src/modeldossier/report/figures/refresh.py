"""The trend over a folder's refreshes."""

from typing import Any

from matplotlib.figure import Figure

from modeldossier.report.figures.theme import COLOURS, FAINT, INK, MARKERS, panels, top_legend
from modeldossier.report.results import Results

_PSI = {"score_psi": "Score", "largest_psi": "Largest predictor", "psi_since_first": "Since first"}
_DASHES = ("-", "--", ":")


def trend(results: Results) -> Figure:
    assert results.refresh is not None
    table = results.select("trend")
    number, gaussian = table["refresh"], results.facts["family"] == "gaussian"
    # Several classes have no one gap between actual and expected.
    figure, (drift, loss, *gap) = panels(2 if results.classes else 3, 3, 1.4, gap=0.6, legend=0.15)
    lines: list[tuple[str, dict[str, Any]]] = [
        (label, {"color": COLOURS[i], "marker": MARKERS[i], "linestyle": _DASHES[i]})
        for i, label in enumerate(_PSI.values())
    ]
    for column, (_, style) in zip(_PSI, lines, strict=True):
        drift.plot(number, table[column], **style)
    drift.axhline(results.refresh["limits"]["psi_watch"], color=FAINT, zorder=0)
    drift.set_ylim(bottom=0)
    drift.set_title("PSI")
    loss.plot(number, table["deviance_before"], color=FAINT, zorder=0, drawstyle="steps-mid")
    loss.vlines(number, table["deviance_low"], table["deviance_high"], color=INK, lw=0.6)
    loss.plot(number, table["deviance"], color=INK, marker="o")
    loss.set_title("Mean squared error" if gaussian else "Mean deviance")
    for panel in gap:
        panel.axhline(0, color=FAINT, zorder=0)
        panel.plot(number, table["gap"], color=INK, marker="o")
        panel.set_title(f"Gap from expected{', in SDs' if gaussian else ', relative'}")
    for panel in (drift, loss, *gap):
        panel.set_xticks(number[:: -(-len(table) // 6)])
        panel.set_xlim(0.5, len(table) + 0.5)
        panel.set_xlabel("Refresh")
    top_legend(figure, lines)
    return figure
