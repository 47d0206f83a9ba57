"""Whether each hazard ratio stays the same throughout follow-up: the test of R's `cox.zph`.

It is the score test of Grambsch and Therneau (1994) for a coefficient that changes in a straight
line with the Kaplan-Meier share of events so far, under Efron's rule for ties.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from modeldossier.censoring import kaplan_meier
from modeldossier.evaluation.censored_metrics import follow_up_of
from modeldossier.families.risk_sets import RiskSets
from modeldossier.intervals import holm
from modeldossier.models.glm.model import Glm
from modeldossier.models.glm.unpenalized import Unpenalized, maximum_likelihood
from modeldossier.sample import Sample
from modeldossier.study.study import Study

COLUMNS = [
    "predictor",
    "chi_square",
    "df",
    "p",
    "p_robust",
    "p_adjusted",
    "changes",
    "trend",
    "fit",
    "variance",
]
_LEVEL = 0.05


def proportional_hazards_table(study: Study, glm: Glm) -> pd.DataFrame:
    """One row for each predictor, and last the test of them all, whose `predictor` is empty.

    Where the unpenalized fit does not exist, the terms that the GLM keeps are tested at its fit.
    """
    train, coding, fit = study.train, study.coding, maximum_likelihood(study)
    is_whole = isinstance(fit, Unpenalized)
    model = fit.glm if isinstance(fit, Unpenalized) else glm
    terms = np.flatnonzero(model.per_sd[:, 0] != 0)
    if not len(terms):
        return pd.DataFrame(columns=COLUMNS)
    x = coding.scaled(train.values)[:, terms]
    parts, variance, unit = _trend_scores(train, x, model.predict(train)[:, 0])
    cluster = np.unique(train.cluster, return_inverse=True)[1]
    # R takes weights for counts of rows, and each row for independent. Ours need be neither.
    is_robust = cluster.max() + 1 < len(train) or np.ptp(train.weights) > 1e-12
    totals = np.column_stack([np.bincount(cluster, part) for part in parts.T])
    robust = totals.T @ totals
    score, rows = parts.sum(axis=0), []
    sets = [np.flatnonzero(np.isin(terms, coding.terms_of([j]))) for j in range(len(study.names))]
    for name, own in zip([*study.names, ""], [*sets, np.arange(len(terms))], strict=True):
        second = _score_test(score[own], robust[np.ix_(own, own)], unit)
        first = second if is_robust else _score_test(score[own], variance[np.ix_(own, own)], unit)
        if first[1]:
            # A factor's direction would depend on its reference, and a curve has none.
            is_line = len(own) == 1 and name and _is_one_slope(study, name)
            trend = ("rises" if score[own[0]] > 0 else "falls") if is_line else ""
            rows.append((name, *first, second[2], np.nan, False, trend))
    how = "unpenalized" if is_whole else "penalized", "robust" if is_robust else "model"
    table = pd.DataFrame([(*row, *how) for row in rows], columns=COLUMNS)
    # With few events to a term, R's p-value is too small, and the robust one is not.
    larger = np.array(table[["p", "p_robust"]].max(axis=1), dtype=float)
    single = (table["predictor"] != "").to_numpy()
    larger[single] = holm(larger[single])
    return table.assign(p_adjusted=larger, changes=single & (larger <= _LEVEL))


def _score_test(score: np.ndarray, variance: np.ndarray, unit: float) -> tuple[float, int, float]:
    """The chi-square, its degrees of freedom and its p-value."""
    from scipy.special import chdtrc

    sizes, axes = np.linalg.eigh(variance)
    df = int((real := sizes > 1e-10 * unit).sum())
    value = float(((score @ axes[:, real]) ** 2 / sizes[real]).sum())
    return value, df, float(chdtrc(df, value)) if df else 1.0


def _is_one_slope(study: Study, name: str) -> bool:
    j = study.names.index(name)
    block = study.coding.blocks[j]
    return block is study.plain.blocks[j] or block.kind == study.plain.blocks[j].kind == "numeric"


def _trend_scores(
    sample: Sample, x: np.ndarray, relative: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Each row's part of the score for a trend in each term, and the information on the trends.

    The last figure is the information on a typical term, beside which rounding error shows.
    """
    time, event, weights = follow_up_of(sample)
    sets = RiskSets.of(time, event, weights)
    so_far = 1 - kaplan_meier(time, event, np.ones(len(time))).before(sets.times)
    clock = so_far - so_far[sets.step].mean()
    means = sets.means(relative, x)

    def timed(power: int) -> RiskSets:
        return replace(sets, share=sets.share * clock[sets.step] ** power)

    steady, mixed, moving = (
        (x.T * weights * own.expected(relative)) @ x - (means.T * own.share) @ means
        for own in map(timed, range(3))
    )
    # Each row's Schoenfeld residual, less what the risk sets that it was in expect of it.
    expected = sets.expected_means(relative, x)
    schoenfeld = x * event[:, None] - sets.baseline_scores(relative, x) - expected
    plain = schoenfeld + expected - x * sets.expected(relative)[:, None]
    parts = schoenfeld * np.append(0, clock)[sets.passed, None]
    parts += timed(1).expected_means(relative, x) - x * timed(1).expected(relative)[:, None]
    # What the steady coefficients can take up of a trend is no evidence of one.
    taken = np.linalg.pinv(steady, 1e-10, hermitian=True) @ mixed
    parts = (parts - plain @ taken) * weights[:, None]
    return parts, moving - mixed @ taken, float(np.trace(steady)) / len(steady)
