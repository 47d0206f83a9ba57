"""How often the intervals of comparisons, cut-offs and groups hold the population's figure.

The two models are fixed formulas, so that a run costs no fit. A result is missing where no interval
is given.
"""

from functools import cache, partial

import numpy as np

from modeldossier.evaluation.applicants import Applicants
from modeldossier.evaluation.comparison import differences, with_tails
from modeldossier.evaluation.cutoffs import bad_rate_change
from modeldossier.evaluation.shares import ratio_of, share_of
from modeldossier.evaluation.tails import is_bounded, learn_tails
from modeldossier.families.catalogue import family_named
from modeldossier.sample import Sample
from modeldossier.seeds import stream
from simulations.interval_trials import DESIGNS

POPULATION = 400_000
ROWS_A_UNIT = 5


def plain_sample(y, weights=None, cluster=None):
    rows = np.arange(len(y))
    return Sample(
        values=np.empty((len(y), 0)),
        y=np.asarray(y, dtype=float)[:, None],
        weights=np.ones(len(y)) if weights is None else weights / weights.mean(),
        offset=np.zeros(len(y)),
        exposure=np.ones(len(y)),
        cluster=rows if cluster is None else cluster,
        stratum=0 * rows,
        rows=rows + 1,
    )


def loans(rng, kind, rows):
    """Defaults, and a sharper and a blunter model of them. A borrower's rows are much alike."""
    unit = np.arange(rows) // (ROWS_A_UNIT if kind == "borrowers" else 1)
    x, first, second = rng.normal(size=(3, rows))[:, unit] + 0.2 * rng.normal(size=(3, rows))
    base = -4.3 if kind == "2% events" else -1.7
    y = x + base > rng.logistic(size=rows)[unit]
    weights = rng.lognormal(0, 0.8, rows) if kind == "weights" else None
    scores = 0.9 * x + 0.3 * first + base, 0.6 * x + 0.5 * second + base + 0.2
    return plain_sample(y, weights, unit), *(1 / (1 + np.exp(-s))[:, None] for s in scores)


def _amounts(rng, design, rows):
    x, first, second = rng.normal(size=(3, rows))
    scores = 0.9 * x + 0.3 * first, 0.6 * x + 0.5 * second + 0.2
    family, outcome = DESIGNS[design]
    level = {"gamma costs": 2, "gamma claims": 0.2, "lognormal claims": 0.1}.get(design, 1)
    means = scores if family == "gaussian" else [level * np.exp(0.4 * s) for s in scores]
    return plain_sample(outcome(rng, x)), *(mean[:, None] for mean in means)


def _design(design):
    if design in DESIGNS:
        return family_named(DESIGNS[design][0], 1.5), partial(_amounts, design=design)
    return family_named("binomial"), partial(loans, kind=design)


@cache
def _true_differences(design):
    family, draw = _design(design)
    everyone, *predicted = draw(stream(0, design), rows=POPULATION)
    found = differences(family, (0, 0), everyone, *predicted, family.null(everyone))
    return everyone.mean_rate, {metric: float(each.value) for metric, each in found.items()}


def _holds(truth, low, high):
    return None if np.isnan(low) else bool(low <= truth <= high)


def paired_coverage(rng, case):
    """`case` is a design and its number of test rows, as in "borrowers: 1500"."""
    design, rows = case.split(": ")
    (family, draw), (mean, truth) = _design(design), _true_differences(design)
    (test, *predicted), (train, *fitted) = (draw(rng, rows=n * int(rows)) for n in (1, 3))
    pairs = () if is_bounded(family, train) else zip(fitted, predicted, strict=True)
    tails = [learn_tails(family, train, seen, test, held) for seen, held in pairs]
    found = differences(family, (0, 0), test, *predicted, family.expected(mean, test))
    return {
        metric: _holds(truth[metric], *with_tails(each, [t[metric] for t in tails], len(test))[1:3])
        for metric, each in found.items()
    }


@cache
def _true_decisions(design):
    everyone, one, other = loans(stream(0, design), design, POPULATION)
    return {name: figures[0] for name, figures in _decisions(design, everyone, one, other).items()}


def _decisions(design, sample, one, other):
    """About a tenth of the units form a group, which is riskier by the blunter model."""
    cutoff, applicants = 0.03 if design == "2% events" else 0.3, Applicants(None, False)
    approved, bad = applicants.approved(one, cutoff), sample.y[:, 0] > 0
    group = other[np.searchsorted(sample.cluster, sample.cluster), 0] > cutoff / 2
    group &= sample.cluster % 4 == 0
    share = partial(share_of, sample, batched=False)
    change = bad_rate_change(applicants, cutoff, sample, other, one).get("change")
    return {
        "bad rate": share(bad, approved).figures,
        "adverse impact ratio": ratio_of(share(approved, group), share(approved, ~group)),
        "change in bad rate": with_tails(change, [], 0)[:3] if change else (np.nan,) * 3,
    }


def decision_coverage(rng, case):
    """Also whether the Jeffreys test rejects a forecast that is right, at 5%."""
    design, rows = case.split(": ")
    sample, one, other = loans(rng, design, int(rows))
    truth, found = _true_decisions(design), _decisions(design, sample, one, other)
    held = {name: _holds(truth[name], *figures[1:]) for name, figures in found.items()}
    actual = share_of(sample, sample.y[:, 0], sample.weights > 0, batched=False)
    return held | {"false alarm": actual.jeffreys_p(_true_differences(design)[0][0]) < 0.05}
