"""rating_table.csv: the model's rates, with their intervals and the experience behind them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from modeldossier.evaluation.one_way import Cut
from modeldossier.models.glm.model import Glm
from modeldossier.models.glm.published import Published
from modeldossier.models.glm.scoring import ModelFile
from modeldossier.rating.experience import experience
from modeldossier.rating.rates import as_value, lines_of, rates_table, scorecard_of
from modeldossier.rating.refit import Refit, kept_terms, refit_kept, term_by_term
from modeldossier.rating.shapes import Axis
from modeldossier.rating.tariff import Line, Tariff, tariff_of
from modeldossier.study.study import Study

OWN_FIT = "this fit"
REFIT = "unpenalized refit"
AFTER_SELECTION = ", optimistic after selection"
OVERDISPERSED = ", too narrow for overdispersed counts"


def rating_table(
    study: Study,
    published: Published,
    model: ModelFile,
    tariff: Tariff,
    cuts: Sequence[Cut],
    *,
    searched: bool,
) -> pd.DataFrame:
    """`searched` says whether the outcome had a part in choosing the terms on offer."""
    table, glm = rates_table(tariff, scorecard_of(model)), published.glm
    refit = refit_kept(glm, published.study)
    values, slopes = _intervals(refit, glm, model, tariff)
    values = as_value(glm.family, values)
    if glm.family.is_censored:
        values[:, 0] = np.nan  # The partial likelihood says nothing of the baseline hazard.
    selected = searched or len(kept_terms(glm)) < len(glm.coding.terms)
    source = REFIT if glm.strength else OWN_FIT
    source += AFTER_SELECTION * bool(selected or glm.strength * glm.options.alpha)
    source += OVERDISPERSED * bool(refit and refit.understated)
    samples = [study.train, *[study.test] * published.is_final]
    totals = np.sum([experience(study, sample, tariff, cuts) for sample in samples], axis=0)
    classes = len(tariff.classes)
    added = {
        **dict(zip(("refit", "low", "high"), values, strict=True)),
        "interval": np.where(np.isnan(values[0]) & np.isnan(slopes[0]), "", source),
        "rows": pd.array(np.tile(totals[:, 0], classes), "Int64"),
        "exposure": np.tile(totals[:, 1], classes),
        "events": totals[:, 2:-classes].T.ravel(),
        "actual": totals[:, -classes:].T.ravel(),
    }
    for place, (name, column) in enumerate(added.items(), list(table).index("kind")):
        table.insert(place, name, column)
    for place, name in enumerate(("slope_refit", "slope_low", "slope_high")):
        table.insert(list(table).index("slope") + 1 + place, name, slopes[place])
    return table


def _intervals(refit: Refit | None, glm: Glm, model: ModelFile, tariff: Tariff) -> np.ndarray:
    """(2, 3, rows of the table): for each effect and each slope, the refit's value and interval."""

    def key(axes: Sequence[Axis], line: Line) -> tuple[object, ...]:
        return *(a.name for a in axes), *((c.key, repr(c.lower)) for c in line.cells)

    keys = [key(*each) for each in lines_of(tariff)]
    if refit is None:
        return np.full((2, 3, len(keys) * len(tariff.classes)), np.nan)
    by_term = tariff_of(term_by_term(model, glm))
    weights = {key(axes, line): line.polynomial[:2, 0] for axes, line in lines_of(by_term)}
    none = np.zeros((2, len(refit.coefficients)))
    both = np.stack([weights.get(each, none) for each in keys], axis=1)
    return np.array([refit.estimate(each).transpose(0, 2, 1).reshape(3, -1) for each in both])
