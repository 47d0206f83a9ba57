"""How often a predictor is taken for a model's score, in the tables that public_tables.csv lists.

Each table is tried as it is, and then with the output of a GLM and of LightGBM added. Those are
fitted on a third of its rows, which are then left out.
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge

from modeldossier.errors import InputError
from modeldossier.sample import Predictor
from modeldossier.study.scores import likely_scores
from simulations.analyses import analyse, public_table

MOST_ROWS = 6000


def flagged(family, predictors, rows):
    return [note.predictors[0] for note in likely_scores(family, predictors, rows, ())]


def trial(package, name, target):
    frame = public_table(package, name)
    run = analyse(frame.iloc[:: 1 + len(frame) // MOST_ROWS], target=target)
    family, train = run.split.family, run.screened.train
    predictors = [block.inputs[0] for block in run.screened.blocks]
    found = {"table": name, "rows": len(train), "as_it_is": flagged(family, predictors, train)}
    if len(train) < 600 or family.per_class or len(predictors) < 3:
        return found
    first, y = np.arange(len(train)) % 3 == 0, train.y[:, 0]
    factors = [j for j, predictor in enumerate(predictors) if predictor.levels]
    terms = pd.get_dummies(pd.DataFrame(train.values), columns=factors, dtype=float)
    terms = ((terms - terms.mean()) / terms.std()).fillna(0).to_numpy()
    quick = {"n_estimators": 40, "num_leaves": 8, "verbose": -1, "n_jobs": 1}
    models = {"glm": Ridge(), "lightgbm": lightgbm.LGBMRegressor(**quick)}
    if family.has_event:
        models = {"glm": LogisticRegression(), "lightgbm": lightgbm.LGBMClassifier(**quick)}
    for label, model in models.items():
        model.fit(terms[first], y[first])
        score = model.predict_proba(terms)[:, 1] if family.has_event else model.predict(terms)
        rows = replace(train, values=np.column_stack([train.values, score])).take(~first)
        found[label] = "added" in flagged(family, [*predictors, Predictor("added")], rows)
    return found | {"binomial": family.has_event}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--round", type=int, nargs="*", help="only these rounds of the list")
    rounds = parser.parse_args().round
    tables = pd.read_csv(Path(__file__).with_name("public_tables.csv"))
    found = []
    for row in tables[tables["round"].isin(rounds or tables["round"])].itertuples():
        try:
            found.append(trial(row.package, row.table, row.target))
        except InputError:
            continue
    found = pd.DataFrame(found)
    alarms = found[found["as_it_is"].astype(bool)]
    print(alarms[["table", "rows", "as_it_is"]].to_string(index=False))
    print(f"{len(alarms)} of {len(found)} tables, {(found['rows'] >= 200).sum()} large enough")
    print(found.dropna().groupby("binomial")[["glm", "lightgbm"]].agg(["sum", "count"]))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
