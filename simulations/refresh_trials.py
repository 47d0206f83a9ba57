"""A baseline in memory, and tables to judge against it. The status needs no forest and no refit."""

from copy import copy

import numpy as np
import pandas as pd

from modeldossier.contract.model_file import from_format_1
from modeldossier.contract.schema import known_columns
from modeldossier.errors import InputError
from modeldossier.reading.columns import labels
from modeldossier.reading.read import typed_table
from modeldossier.reading.table import Table
from modeldossier.refresh.assessment import assess
from modeldossier.refresh.hashes import hash_rows, percentiles_of_time, with_follow_up
from modeldossier.refresh.overlap import Standing, find_overlap
from modeldossier.refresh.refit import Edition
from modeldossier.steps.fit import evaluate_models
from modeldossier.study.split import split_table
from simulations.analyses import analyse

ROWS = 2000


def draw(random, family, rows=ROWS, *, shift=0.0, new_level=0.0, signs=(1, 1)):
    """Ten predictors: normal, skewed, partly missing, a rare flag, factors of 4 and 30 levels."""
    x = random.normal(size=(rows, 7))
    x[:, 0] += shift
    x[:, 3] = 0.6 * x[:, 0] + 0.8 * x[:, 3]
    table = pd.DataFrame(x, columns=[f"x{j}" for j in range(1, 8)])
    table["x6"] = np.exp(table["x6"])
    table["x7"] = table["x7"].mask(random.random(rows) < 0.05)
    table["flag"] = (random.random(rows) < 0.03).astype(float)
    table["region"] = random.choice(list("ABCD"), rows, p=[0.4, 0.3, 0.2, 0.1])
    table["region"] = table["region"].mask(random.random(rows) < new_level, "E")
    table["trade"] = random.choice([f"t{j}" for j in range(30)], rows)
    eta = signs[0] * x[:, 0] + signs[1] * 0.5 * x[:, 1] + 0.25 * x[:, 2]
    eta = eta + 0.5 * (table["region"] == "B").to_numpy()
    if family == "gaussian":
        return table.assign(y=eta + random.normal(size=rows))
    if family == "binomial":
        return table.assign(y=np.where(eta + random.logistic(size=rows) > 1, "yes", "no"))
    if family == "multinomial":
        utility = np.outer(eta, [0, 1, -0.5]) + random.gumbel(size=(rows, 3))
        return table.assign(y=np.array(list("abc"))[utility.argmax(axis=1)])
    if family == "gamma":
        return table.assign(y=random.gamma(1.0, 1000 * np.exp(eta / 2)))
    years = random.uniform(0.2, 1, rows)
    claims = random.poisson(0.2 * years * np.exp(eta / 2))
    return table.assign(years=years, y=claims if family == "poisson" else random.gamma(claims, 900))


class Baseline:
    """As much of a dossier as the status depends on."""

    def __init__(self, table, /, family, **settings):
        exposure = "years" if "years" in table else None
        run = analyse(table, family=family, exposure=exposure, **settings)
        study, self.config, self.model = run.study, run.config, run.model_file
        sizes = {"key": ["rows_train", "rows_test"], "fact": [study.train.size, study.test.size]}
        evaluation = evaluate_models(study, run.glm, [], self.config, 1)
        self.tables = run.bins | evaluation.tables | {"summary": pd.DataFrame(sizes)}
        self.hashes, self.run = run.hashes, run

    def without_profile(self):
        """As it would have been sealed before dossiers had a profile or a contract."""
        old, coding = copy(self), self.run.study.coding
        scaling = pd.DataFrame(coding.term_columns() | {"mean": coding.mean, "sd": coding.sd})
        old.tables = {name: table for name, table in self.tables.items() if name != "profile"}
        old.tables["scaling"] = scaling
        old.model = from_format_1(self.model, {}, self.tables["bins"])
        return old

    def read(self, table):
        known = known_columns(self.model, with_outcome=True)
        return typed_table(
            table, self.config.table, **self.config.column_roles() | {"known": known}
        ).frame

    def standing(self, frame):
        """As the refresh's own study would find it. Some trials are too small for one."""
        times = percentiles_of_time(frame, self.config.split.time)
        try:
            split = split_table(Table(frame), self.config)
        except InputError:
            every = np.ones(len(frame), dtype=bool)
            return Standing(np.arange(len(frame)), every, every, ~every, times)
        sides = (split.outcomes.rows[side] for side in (~split.is_test, split.is_test))
        masks = map(frame.index.isin, sides)
        return Standing(split.units, split.selected, *masks, times, split.dependence.copies)

    def judge(self, table, before=None, past=None):
        """`before` is the table of the refresh before this one."""
        frame, has_classes = self.read(table), bool(self.model["classes"])
        standing, since_last = self.standing(frame), None
        if before is not None:
            earlier = self.read(before)
            used = earlier[self.config.target].notna().to_numpy()
            hashes = hash_rows(
                earlier, self.hashes.names.tolist(), used, has_classes, self.hashes.counted
            )
            if self.config.follow_up:
                hashes = with_follow_up(hashes, earlier[self.config.follow_up])
                ended = labels(earlier[self.config.target]) == self.model["positive"]
                hashes = hashes._replace(ended=ended.to_numpy())
            since_last = find_overlap(hashes, frame, has_classes, standing)
        self.overlap = find_overlap(self.hashes, frame, has_classes, standing)
        edition = Edition(self.model, self.tables)
        return assess(frame, standing, edition, self.config, self.overlap, since_last, past)
