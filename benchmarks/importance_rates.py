"""Bias and error rates of the importance measures, on published designs."""

import designs
import numpy as np
import simulate
from analysis import Analysis
from sklearn.metrics import roc_auc_score

from modeldossier.importance.impurity import corrected_ranking, impurity_ranking


def impurities(frame, rows, **settings):
    """Plain and corrected impurity, from a forest grown on the first `rows` rows."""
    frame = frame.assign(side=np.where(np.arange(len(frame)) < rows, "train", "test"))
    run = Analysis(frame, split={"column": "side"}, min_level_rows=1, **settings)
    corrected = corrected_ranking(run.forest, run.study.train, np.arange(rows))
    return impurity_ranking(run.forest), corrected


def li_2019(rng):
    frame, relevant = designs.li_2019(rng, 1040)
    plain, corrected = impurities(
        frame, 1000, forest={"trees": 100, "min_leaf": 1, "candidates": 10}
    )
    return {
        "AUC, plain": roc_auc_score(relevant, plain.values),
        "AUC, corrected": roc_auc_score(relevant, corrected.values),
    }


def strobl_2007(rng):
    rankings = impurities(designs.strobl_2007(rng, 160), 120, forest={"trees": 50, "min_leaf": 1})
    return {
        f"{ranking.measure.name}, {name}": value
        for ranking in rankings
        for name, value in zip(ranking.names, ranking.values, strict=True)
    }


def strobl_2008(rng):
    run = Analysis(designs.strobl_2008(rng, "gaussian"), forest={"trees": 100})
    x4 = {r.measure.name: r.values[3] for r in run.importance.rankings if r.key in FOREST_SHUFFLES}
    return {"share of x4 removed": 1 - x4["permutation_conditional"] / x4["permutation"]}


def noise_intervals(rng, family):
    """Beside five true effects: one noise number, one noise factor, and a correlated noise trio."""
    run, found = Analysis(designs.five_effects(rng, family, 600), forest={"trees": 50}), {}
    for ranking in run.importance.rankings:
        if ranking.estimate is not None:
            for name, low in zip(ranking.names, ranking.estimate.low, strict=True):
                if name in ("x7", "factor10", "close0 + close1 + close2"):
                    found[f"above zero: {' '.join(ranking.key)}, {name}"] = low > 0
    return found


FOREST_SHUFFLES = (("permutation", "forest"), ("permutation_conditional", "forest"))

if __name__ == "__main__":
    trials = {li_2019: (200, []), strobl_2007: (200, []), strobl_2008: (50, [])}
    simulate.main(trials | {noise_intervals: (200, ["gaussian", "binomial"])})
