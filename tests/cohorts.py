"""Cohorts with a follow-up time, for the tests of what is made of a Cox model."""

from functools import cache

import numpy as np

from simulations.analyses import analyse, public_table

COX = {"target": "status", "follow_up": "month", "horizons": [12, 24.5, 60]}
CORE = {"evidence": "core", "glm": {"folds": 3}, "forest": {"trees": 10}}


def trial():
    """The German breast cancer trial by month, so that many times are tied."""
    table = public_table("survival", "gbsg")
    table = table.assign(
        month=np.ceil(table["rfstime"] / 30), grade="g" + table["grade"].astype(str)
    )
    return table[["month", "status", "age", "nodes", "pgr", "hormon", "grade"]]


@cache
def analysed():
    return analyse(trial(), **COX, **CORE, subgroups=["hormon"])
