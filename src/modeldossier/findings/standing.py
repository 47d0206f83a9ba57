"""Whether each model is shown to have learned anything. No small hold-out decides that alone."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from modeldossier.disclosure import Disclosure, Severity
from modeldossier.evaluation.performance import NULL, Evaluation
from modeldossier.findings.credit import CURVE, Credit
from modeldossier.findings.model_disclosures import explained_share
from modeldossier.models.glm.record import RecordGlm
from modeldossier.models.model import Model
from modeldossier.wording import figure

Standing = Literal["explains", "orders", "training", "none"]
"""The test rows show that it beats the mean, or only that it puts rows in order; or the training
rows show signal, which the test rows neither confirm nor contradict; or nothing is shown."""


def standings(
    evaluation: Evaluation, record: RecordGlm, challengers: Sequence[Model], credit: Credit | None
) -> dict[str, Standing]:
    # Signal in the training rows says nothing for a model that was not learned from them here.
    own = {model.name for model in challengers if model.is_own}
    order, chance = ("c_index", 0.5) if evaluation.is_censored else ("gini", 0)
    explained, ordering = (
        evaluation.overall(metric).reindex(list(evaluation.labels))
        for metric in ("deviance_explained", order)
    )
    # About three standard errors, since this is a second chance. A refitted model's interval is
    # that wide already.
    margins = [1.0 if evaluation.forecasts[model].is_refitted else 1.5 for model in ordering.index]
    orders = ordering["value"] - chance > (ordering["value"] - ordering["low"]) * margins
    # Under an offset the model with no predictors orders the rows too, so order proves nothing.
    orders &= evaluation.overall(order)["value"].get(NULL, chance) == chance
    in_training = _shown_in_training(record, credit)
    found: dict[str, Standing] = {}
    for model, row in explained.iterrows():
        found[model] = "none"
        if evaluation.better_than_mean[model]:
            found[model] = "explains"
        elif orders[model]:
            found[model] = "orders"
        elif model in own or row["high"] < 0:
            continue
        elif model in in_training or (CURVE in in_training and model != record.name):
            found[model] = "training"
    return found


def _shown_in_training(record: RecordGlm, credit: Credit | None) -> frozenset[str]:
    if credit is not None:
        return credit.passed if record.selected.any() else credit.passed - {record.name}
    # Without the verdicts' tests: cross-validation beats the path's first, empty model by over one
    # standard error.
    cv = record.variants["prescaled"].cv
    clear = cv.lambda_1se < cv.path.lambdas[0] and record.selected.any()
    return frozenset([record.name] if clear else [])


def standing_disclosures(
    evaluation: Evaluation, found: Mapping[str, Standing], held: str
) -> Iterator[Disclosure]:
    explained, record = evaluation.overall("deviance_explained"), evaluation.subject
    for model, row in explained.filter(list(found), axis=0).iterrows():
        label, severity = evaluation.labels[model], _severity(model == record)
        share = f"the share of deviance that it explains is {explained_share(row)}"
        rows = evaluation.rows_for(model, held)
        if found[model] == "none":
            text = (
                f"The {label} is not shown to be better than {evaluation.mark}: on the {rows}, "
                f"{share}. Its rankings may be noise."
            )
            yield Disclosure("no_better_than_mean", "model", severity, text)
        elif found[model] == "orders":
            order, name = ("c_index", "concordance") if evaluation.is_censored else ("gini", "Gini")
            size = f"{name} {figure(evaluation.overall(order).at[model, 'value'], 2)}"
            text = (
                f"The {label} puts the {rows} in order better than chance does ({size}), "
                f"but {share}. Its predictions may be off in level or in spread, so look at its "
                "calibration before you rely on their values."
            )
            # Where the interval holds zero, the test rows may just be too few.
            severity = _severity(model == record and row["high"] < 0)
            yield Disclosure("orders_only", "model", severity, text)
        elif found[model] == "training":
            text = (
                f"The training rows show signal, but the {held} rows do not settle whether the "
                f"{label} is better than {evaluation.mark}: there, {share}."
            )
            yield Disclosure("not_confirmed", "model", "caution", text)


def _severity(serious: bool) -> Severity:
    return "serious" if serious else "caution"
