"""Disclosures on a Cox model: hazard ratios that change, and risks that are off or untested."""

from collections.abc import Iterator

import pandas as pd

from modeldossier.disclosure import Disclosure
from modeldossier.evaluation.censored_metrics import FEWEST_FOR_INTERVAL
from modeldossier.evaluation.performance import Evaluation
from modeldossier.study.study import Study
from modeldossier.wording import counted, exact, figure, listed, percent

FEWEST_AT_RISK, FEWEST_EVENTS = 20, 10
_OVERALL_LEVEL = 0.01
_MARGIN = 0.05


def survival_disclosures(study: Study, evaluation: Evaluation) -> Iterator[Disclosure]:
    if not study.family.is_censored:
        return
    yield from _changing_ratios(evaluation.tables["proportional_hazards"])
    table = evaluation.tables["horizons"].query("subgroup == ''")
    model = evaluation.subject
    by_horizon = {
        horizon: rows[rows["model"].isin(["", model])].set_index("metric")
        for horizon, rows in table.groupby("horizon")
    }
    for horizon, rows in by_horizon.items():
        yield from _thin_horizon(study, exact(horizon), rows["value"])
    yield from _miscalibration(study, evaluation.labels[model], by_horizon)
    yield from _no_intervals(study, evaluation)
    if hidden := int(evaluation.tables["kaplan_meier"]["survival"].isna().sum()):
        text = (
            f"The Kaplan-Meier curves leave out {counted(hidden, 'point')}, at which fewer than "
            "five units of a group remain or have left since the point before."
        )
        yield Disclosure("withheld_points", "data", "note", text)


def _changing_ratios(table: pd.DataFrame) -> Iterator[Disclosure]:
    failed = table[table["changes"].astype(bool)].sort_values("p")
    meaning = (
        "an average over the follow-up in this table. It can misstate the effect early and late, "
        "and another length of follow-up would give another figure. Check the calibration at the "
        "horizon that you use."
    )
    if len(failed):
        names, one = tuple(failed["predictor"]), len(failed) == 1
        ways = [f"{n} ({way})" if way else n for n, way in zip(names, failed["trend"], strict=True)]
        text = (
            f"The hazards are not proportional: the hazard ratio changes during follow-up for "
            f"{listed(ways)}, by a test that allows for {counted(len(table) - 1, 'predictor')}. "
            f"{'That' if one else 'Each such'} ratio is {meaning}"
        )
        yield Disclosure("not_proportional", "model", "caution", text, names)
    elif (table["p_adjusted"][table["predictor"] == ""] <= _OVERALL_LEVEL).any():
        text = (
            "The hazards are not proportional: taken together, the hazard ratios change during "
            f"follow-up, although no one predictor stands out. Each ratio is {meaning}"
        )
        yield Disclosure("not_proportional", "model", "caution", text)


def _thin_horizon(study: Study, horizon: str, values: pd.Series) -> Iterator[Disclosure]:
    at_risk, events = int(values["at_risk"]), int(values["events"])
    if pd.isna(values["observed"]):
        text = (
            f"No {study.held} row was followed until the horizon {horizon}, so the risks at "
            "that time are not tested. Choose an earlier horizon."
        )
        yield Disclosure("untested_horizon", "data", "serious", text)
    elif at_risk < FEWEST_AT_RISK or events < FEWEST_EVENTS:
        text = (
            f"At the horizon {horizon}, the {study.held} rows have {at_risk:,} still followed and "
            f"{counted(events, 'event')} so far. Its Brier score, AUC and calibration rest on so "
            f"few that they are unreliable, and with fewer than {FEWEST_FOR_INTERVAL} of either "
            "they have no interval."
        )
        yield Disclosure("few_at_horizon", "data", "caution", text)


def _no_intervals(study: Study, evaluation: Evaluation) -> Iterator[Disclosure]:
    """Uneven weights or clusters can leave many events worth only a few."""
    table = evaluation.tables["performance"].query("metric == 'c_index' and sample == 'test'")
    lacking = table[table["low"].isna() & ~table["value"].isin([0, 0.5, 1])]
    parts = lacking[["subgroup", "level"]].drop_duplicates().itertuples(index=False)
    places = [
        f"{column} = {level}" if column else f"the {study.held} rows" for column, level in parts
    ]
    if places:
        text = (
            f"No interval is given for the concordance in {listed(places)}, because the events "
            f"there have the weight of fewer than {FEWEST_FOR_INTERVAL} independent ones."
        )
        yield Disclosure("few_events", "data", "caution", text)


def _miscalibration(
    study: Study, label: str, by_horizon: dict[float, pd.DataFrame]
) -> Iterator[Disclosure]:
    """Among several horizons one interval misses 1 more often, so each is stretched for that."""
    from scipy.special import ndtri

    stretch = ndtri(1 - 0.025 / len(by_horizon)) / ndtri(0.975)
    # The baseline hazard came from a sample too.
    stretch *= (1 + len(study.test) / len(study.train)) ** 0.5
    for horizon, rows in reversed(by_horizon.items()):
        if "actual_over_expected" not in rows.index:
            continue
        value, low, high = rows.loc["actual_over_expected", ["value", "low", "high"]]
        ends = [value * (end / value) ** stretch for end in (low, high) if value > 0 and end > 0]
        if ends and (ends[0] > 1 or ends[1] < 1) and abs(value - 1) > _MARGIN:
            text = (
                f"On the {study.held} rows, the risk by the horizon {exact(horizon)} is "
                f"{percent(rows.loc['observed', 'value'])}, which is {figure(value)} times what "
                f"the {label} expects (95% interval {figure(low)} to {figure(high)})."
            )
            yield Disclosure("miscalibrated", "model", "serious", text)
