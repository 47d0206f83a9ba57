"""Blank the figures from which an outlier could be had, and count all that is withheld."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from modeldossier.disclosure import Disclosure
from modeldossier.evaluation.cells import shows_spread
from modeldossier.evaluation.cutoffs import bins_beside_cutoffs
from modeldossier.evaluation.performance import Evaluation
from modeldossier.findings.study_tables import disclosures_table
from modeldossier.importance.coefficients import StandardizedCoefficient
from modeldossier.importance.shap.measure import Shap
from modeldossier.models.glm.coefficient_tables import INTERCEPT
from modeldossier.models.glm.standardized import METHODS
from modeldossier.privacy import EVERY_TOTAL, FEWEST_UNITS
from modeldossier.study.study import Study
from modeldossier.tables import Tables
from modeldossier.wording import counted, listed

_SWITCH = "`privacy.every_total` shows them."
# Beside the coefficient, each of these gives a term's mean or SD. A standard error goes as 1 / SD.
_BY_TERM = {
    "scaling": ("mean", "sd"),
    "coefficients": ("per_sd", "se", "low", "high"),
    "effects": ("per_sd", "ratio_per_sd"),
    "standardized": (*METHODS, "goodman"),
}
_REFIT = ("refit", "low", "high", "slope_refit", "slope_low", "slope_high")
_TOTALS = {
    "levels": "actual",
    "one_way": "actual",
    "rating_table": "exposure",
    "residuals": "residual",
    "double_lift": "actual",
    "dislocation": "exposure",
    "swaps": "bad_rate",
    "grades": "actual",
}
"""The tables of totals, and a column of each that is empty only where a cell is withheld."""


class _Blanking:
    def __init__(self, tables: Tables) -> None:
        self.tables, self._count = dict(tables), 0

    def blank(self, name: str, columns: Sequence[str], **where: Sequence[object]) -> None:
        """In the rows that have one of the given values in each column of `where`."""
        if (table := self.tables.get(name)) is None:
            return
        rows = np.all([np.ones(len(table)), *(table[c].isin(v) for c, v in where.items())], axis=0)
        # A zero, as of a term that is not kept, gives nothing away.
        cells = {column: rows & (table[column].fillna(0) != 0) for column in columns}
        self._count += sum(int(hidden.sum()) for hidden in cells.values())
        self.tables[name] = table.assign(**{c: table[c].mask(cells[c]) for c in columns})

    def counted(self) -> str:
        """How many figures were blanked since this was last asked."""
        count, self._count = self._count, 0
        return counted(count, "figure")


def withhold(tables: Tables, study: Study, evaluation: Evaluation) -> Tables:
    """The tables as they may be published, with the disclosures that say what they lack."""
    sheet = _Blanking(tables)
    if study.every_total:
        text = (
            "This dossier is not safe to send. The config sets `privacy.every_total`, so no total, "
            "mean or SD is withheld, and some may give away the values of a single unit."
        )
        notes = [Disclosure(EVERY_TOTAL, "data", "caution", text)]
    else:
        notes = [
            *_outlying_predictors(sheet, study),
            *_outlying_outcomes(sheet, study, evaluation),
            *_beside_cutoffs(sheet, study, evaluation),
            *_small_cells(tables, evaluation),
        ]
    earlier = [
        Disclosure(code, topic, severity, text, tuple(json.loads(names)))
        for code, topic, severity, names, text in tables["disclosures"].itertuples(index=False)
    ]
    return sheet.tables | {"disclosures": disclosures_table([*earlier, *notes])}


def _outlying_predictors(sheet: _Blanking, study: Study) -> Iterator[Disclosure]:
    coding, skewed = study.coding, np.flatnonzero(study.skewed_terms)
    in_terms = {p.name for b in coding.block_of[skewed] for p in coding.blocks[b].inputs}
    plain = [block.name for block in study.plain.blocks if block.inputs[0].fill is not None]
    if not (names := [name for name in study.names if name in in_terms or name in plain]):
        return
    for term in skewed:
        block, level = coding.blocks[coding.block_of[term]], coding.terms[term].label
        for table, columns in _BY_TERM.items():
            sheet.blank(table, columns, predictor=[block.name], level=[level])
    sized = {"measure": [StandardizedCoefficient.name, Shap.name], "predictor": list(in_terms)}
    sheet.blank("importance", ("value", "low", "high"), **sized)
    sheet.blank("path", ("value",), predictor=list(in_terms))
    for side in ("predictor", "other"):
        sheet.blank("rating_table", _REFIT, **{side: list(in_terms)})
    if plain and "rule_beta" in sheet.tables:
        # The slope goes on the scale that does not select, and so does the mean of all slopes.
        facts = sheet.tables["rule_provenance"].set_index("key")["fact"]
        by_sd = facts["scale"] == "per_sd"
        sheet.blank("rule_beta", ("beta_mean" if by_sd else "beta_mean_per_sd",), variable=plain)
        if by_sd:
            sheet.blank("rule_beta", ("cutoff_raw",))
        else:
            sheet.blank("importance", ("value",), measure=["rule_beta"], predictor=plain)
    if skewed.size:
        # Without scaling, the largest penalty on the path is about the outlier over the row count.
        sheet.blank("cv", ("lambda",), variant=["raw"])
        sheet.blank("fits", ("lambda", "lambda_min", "lambda_1se"), variant=["raw"])
    if study.hides_mean:
        sheet.blank("rating_table", _REFIT, kind=["base"])
        others = ["raw", "internal", "unpenalized", "tested"]
        figures = ("coefficient", "se", "low", "high")
        sheet.blank("coefficients", figures, predictor=[INTERCEPT], variant=others)
    text = (
        f"One or two units make nearly all of the variance of {listed(names, 6)}, so the mean or "
        f"the SD would give their values away. They are withheld, with standard errors and all "
        f"that is stated per SD: {sheet.counted()}. {_SWITCH} Coefficients per unit, ranks and "
        "predictions are complete. A transform or bands would keep so few units from setting "
        "a slope."
    )
    yield Disclosure("withheld_spread", "scaling", "caution", text, tuple(names[:50]))


def _outlying_outcomes(
    sheet: _Blanking, study: Study, evaluation: Evaluation
) -> Iterator[Disclosure]:
    """Where one unit makes a mean squared error, that times the row count is its own."""
    test, in_units, where = study.test, study.family.in_outcome_units, []
    squared = ["rmse", "deviance"] if in_units else ["rmse"]
    errors = [test.y[:, 0], *(test.y[:, 0] - p[:, 0] for p in evaluation.predictions.values())]

    def is_shown(rows: np.ndarray) -> bool:
        part = test.outcomes(rows)
        return all(shows_spread(study, part, error[rows]) for error in errors)

    more = ""
    figures, table = ("value", "low", "high"), sheet.tables["performance"]
    if not is_shown(np.arange(len(test))):
        sheet.blank("performance", figures, metric=squared)
        sheet.blank("performance", ("low", "high"), metric=["actual_over_expected"])
        sheet.blank("comparison", ("difference", "low", "high", "se", "p"), metric=squared)
        sheet.blank("comparison", ("low", "high", "se", "p"), metric=["actual_over_expected"])
        if in_units:
            sheet.blank("sensitivity", ("test_loss",))
        where.append(f"the {study.held} rows")
    else:
        for column, labels in study.subgroups.items():
            levels = table.loc[table["subgroup"] == column, "level"].unique()
            parts = [labels == level for level in levels] + [~labels.isin(levels)]
            if not all(is_shown(np.flatnonzero(part)) for part in parts if part.any()):
                sheet.blank("performance", figures, metric=squared, subgroup=[column])
                where.append(f"a subgroup by {column}")
    if in_units and not shows_spread(study, study.train, study.train.y[:, 0]):
        sheet.blank("cv", ("deviance", "se"))
        sheet.blank("rating_table", _REFIT)
        sheet.blank("periods", ("strength", "low", "high"))
        where.append("the training rows")
        more = " Where moves are measured against the outcome's SD, it is that without them."
    if where:
        text = (
            f"One or two units make nearly all of the squared error in {listed(where)}, so its "
            f"mean would give their outcomes away. It is withheld: {sheet.counted()} in all."
            f"{more} {_SWITCH}"
        )
        yield Disclosure("withheld_errors", "data", "caution", text)


def _beside_cutoffs(sheet: _Blanking, study: Study, evaluation: Evaluation) -> Iterator[Disclosure]:
    """The config asks for the cut-off, so it is the bins that give way."""
    count = 0
    for place, model in enumerate(evaluation.labels if "cutoffs" in sheet.tables else ()):
        bins = bins_beside_cutoffs(study, sheet.tables, model, evaluation.predictions[model][:, 0])
        table = sheet.tables["calibration"]
        own = table["model"] == model
        hidden = own & table["bin"].isin(bins)
        count += int(hidden.sum())
        outcomes = {name: table[name].mask(hidden) for name in ("actual", "low", "high", "lift")}
        sheet.tables["calibration"] = table.assign(**outcomes)
        if not place:
            sheet.blank("residuals", ("residual", "low", "high"), bin=bins)
        if table["bin"][own].max() in bins:
            lift = {"metric": ["lift"]}
            rows = {"sample": ["test", "in_sample"], "subgroup": [""], "model": [model]}
            sheet.blank("performance", ("value", "low", "high"), **lift, **rows)
            for side in ("model", "against"):
                figures = ("difference", "low", "high", "se", "p")
                sheet.blank("comparison", figures, **lift, **{side: [model]})
    if count:
        text = (
            f"The outcomes, residuals and lift of {counted(count, 'bin')} are withheld. "
            "Each has an edge that is only a few units from a cut-off, so the two together would "
            f"give those units' outcomes. {_SWITCH}"
        )
        yield Disclosure("withheld_bins", "data", "note", text)


def _small_cells(tables: Tables, evaluation: Evaluation) -> Iterator[Disclosure]:
    counts = {name: _empty_cells(tables[name], c) for name, c in _TOTALS.items() if name in tables}
    counts["calibration"] = evaluation.withheld_bins
    if parts := [f"{counted(n, 'row')} of {name}.csv" for name, n in counts.items() if n]:
        text = (
            f"Totals are withheld where they cover fewer than {FEWEST_UNITS} units, where one or "
            "two units make nearly all of them, and where such a figure could be had from them by "
            f"subtraction. That affects {listed(parts)}. {_SWITCH}"
        )
        yield Disclosure("withheld", "data", "note", text)


def _empty_cells(table: pd.DataFrame, column: str) -> int:
    return int((table[column].isna() & (table["rows"].fillna(1) > 0)).sum())
