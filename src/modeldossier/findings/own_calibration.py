"""When an own model's calibration is so clearly wrong that it is an open exception."""

from collections.abc import Iterator

import pandas as pd

from modeldossier.disclosure import Disclosure
from modeldossier.evaluation.performance import Evaluation
from modeldossier.findings.model_disclosures import miscalibration
from modeldossier.models.model import Model
from modeldossier.study.study import Study
from modeldossier.wording import figure

LEAST_SHIFT = 0.1
"""On the link's scale, or in SDs of the outcome."""
LEAST_SLOPE_ERROR = 0.2


def calibration_faults(
    study: Study, model: Model, evaluation: Evaluation, overall: pd.DataFrame | None
) -> Iterator[Disclosure]:
    """`overall` is challenge_overall.csv, whose tests may have more rows than the test rows."""
    yield from (on_test := list(miscalibration(study, model, evaluation)))
    if overall is None:
        return
    family, unit = study.family, study.family.eta_unit(study.train)
    for row in overall[(overall["model"] == model.name) & overall["is_wrong"]].to_dict("records"):
        whose = f"The {model.label}'s predictions" + f" for {row['class']}" * bool(row["class"])
        if row["aspect"] == "bend":
            if row["value"] > LEAST_SHIFT * unit:
                text = (
                    f"{whose} bend away from the outcomes: no one level and slope would set both "
                    "the low and the high ones right. A wrong shape in a leading predictor can "
                    "do that."
                )
                yield Disclosure("miscalibrated_shape", "model", "serious", text)
            continue
        size = figure(row["value"], 2)
        if pd.notna(row["low"]):
            size += f" (95% interval {figure(row['low'], 2)} to {figure(row['high'], 2)})"
        if row["aspect"] == "level" and abs(row["value"]) > LEAST_SHIFT * unit and not on_test:
            scale = "" if family.in_outcome_units else f" on the scale of the {family.link} link"
            side = "low" if row["value"] > 0 else "high"
            text = f"{whose} are too {side} overall. They should move by {size}{scale}."
            yield Disclosure("miscalibrated", "model", "serious", text)
        elif row["aspect"] == "slope" and abs(row["value"] - 1) > LEAST_SLOPE_ERROR:
            fault = "too much" if row["value"] < 1 else "too little"
            text = f"{whose} vary {fault}. Their calibration slope is {size}, where 1 is right."
            yield Disclosure("miscalibrated_slope", "model", "serious", text)
