"""Permutation importance for a LightGBM model against scikit-learn's, on one core by CPU time.

Both sides shuffle every predictor 10 times on the same test rows, under the same loss. Ours starts
from a model that has not yet turned its trees into arrays. scikit-learn gets a plain array with
each level as its code, which is LightGBM's quickest input.
"""

import argparse
import pickle
import tempfile
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.inspection import permutation_importance
from threadpoolctl import threadpool_limits

from benchmarks.permutation_speed import seconds
from modeldossier.importance.donors import random_donors, singly
from modeldossier.importance.shuffling import shuffle
from simulations.analyses import analyse, public_table

TABLES = {
    "credit_data": ("modeldata", "Status"),
    "concrete": ("modeldata", "compressive_strength"),
    "HMDA": ("AER", "deny"),
    "ames": ("modeldata", "Sale_Price"),
    "lending_club": ("modeldata", "Class"),
    "CPS1988": ("AER", "wage"),
    "diamonds": ("ggplot2", "price"),
    "Fertility": ("AER", "morekids"),
}


def compare(name, trees, folder):
    package, target = TABLES[name]
    frame = public_table(package, name)
    is_class = frame[target].dtype.kind == "O"
    settings = {"target": target, "family": "binomial" if is_class else "gaussian"}
    study = analyse(frame, **settings).study
    train, test, names = study.train, study.test, study.names
    levels = {j: block.inputs[0].levels for j, block in enumerate(study.plain.blocks)}
    levels = {j: each for j, each in levels.items() if each}
    kind = lightgbm.LGBMClassifier if is_class else lightgbm.LGBMRegressor
    peer = kind(n_estimators=trees, verbose=-1, n_jobs=1)
    peer.fit(train.values, train.y[:, 0], categorical_feature=list(levels))
    peer.booster_.save_model(folder / "model.txt")
    model = {"lightgbm": folder / "model.txt", "fitted_on": "train", "inputs": names}
    model["categories"] = {names[j]: each for j, each in levels.items()}
    saved = pickle.dumps(analyse(frame, models={"gbm": model}, **settings).own_models[0])
    found = {}

    def ours():
        donors = random_donors(test, 10, np.random.default_rng(1))
        found["ours"] = shuffle(pickle.loads(saved), test, singly(len(names)), donors)[0].value

    def theirs():
        scoring = "neg_brier_score" if is_class else "neg_mean_squared_error"
        rows, y = np.ascontiguousarray(test.values), test.y[:, 0]
        result = permutation_importance(
            peer, rows, y, scoring=scoring, n_repeats=10, random_state=1
        )
        found["theirs"] = result.importances_mean

    ours()  # loads the compiled kernel
    before, other, after = seconds(ours), seconds(theirs), seconds(ours)
    mine, agreement = (before + after) / 2, pd.DataFrame(found).corr().iloc[0, 1]
    print(
        f"{name} ({len(test):,} x {len(names)}): ours {mine:.3f} s, scikit-learn {other:.2f} s, "
        f"{other / mine:.1f}x; the values correlate at {agreement:.4f}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--trees", type=int, default=100)
    options = parser.parse_args()
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        for table in options.tables:
            compare(table, options.trees, Path(scratch))
