"""glmnet's coordinate descent. This is the one place that calls it.

It calls the compiled routines of the pinned glmstar, which are those of R's glmnet. Importing the
`glmnet` package around them takes over a second, and its estimators add copies and checks that
outweigh a small fit. The tests compare the two.
"""

import threading
from collections.abc import Callable
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any

import numpy as np

from modeldossier.errors import DossierError
from modeldossier.families.family import Family
from modeldossier.models.glm.objective import Penalty

LENGTH = 100
SHORTEST = 5
LEAST_GAIN = 1e-5
MOST_EXPLAINED = 0.999
_BIG = 9.9e35
# R's defaults, from glmnet() and glmnet.control().
_CONTROL = {"thr": 1e-7, "maxit": 100_000, "eps": 1e-6, "pmin": 1e-9, "exmx": 250.0, "prec": 1e-10}
_CONTROL |= {"mxit": 100, "epsnr": 1e-6, "mxitnr": 25, "itrace": 0, "big": _BIG, "intr": 1}
_CONTROL |= {"nlam": LENGTH, "mnlam": SHORTEST, "devmax": MOST_EXPLAINED}
# Below this share of nonzero cells, the sparse routines are faster. They take the same steps.
_SPARSE = 0.3
# A compiled module that two threads load at once can reach one of them still empty.
_loading = threading.Lock()


def descend(
    family: Family,
    matrix: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    offset: np.ndarray,
    penalty: Penalty,
    ratio: float,
    follow_up: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The path's lambdas, down to `ratio` of the first, and its (lambdas, 1 + terms, K) fits."""
    (rows, terms), outputs, name = matrix.shape, y.shape[1], family.glmnet_routine
    assert name
    intercepts = np.zeros((LENGTH, outputs))
    slopes = np.zeros((LENGTH, outputs, terms))
    entered, counts = np.zeros(terms, np.int32), np.zeros(LENGTH, np.int32)
    lambdas, explained = np.zeros(LENGTH), np.zeros(LENGTH)
    limits = [np.where(penalty.sign > 0, 0, -_BIG), np.where(penalty.sign < 0, 0, _BIG)]
    # The routines overwrite their inputs, so each array that they may write to is a copy.
    arguments: dict[str, Any] = _CONTROL | {
        "parm": penalty.alpha,
        "no": rows,
        "ni": terms,
        "nx": terms,
        "ne": terms + 1,
        "jd": np.zeros(1, np.int32),
        "vp": penalty.factor,
        "cl": np.array(limits, order="F"),
        "flmin": ratio,
        "ulam": np.zeros(1),
        "isd": int(penalty.standardize),
        "fdev": 0.0 if penalty.sign.any() else LEAST_GAIN,
        "ia": entered,
        "nin": counts,
        "alm": lambdas,
        "a0": intercepts.reshape(-1),
        "ca": slopes.reshape(-1),
        "pb": None,
        **dict.fromkeys(("lmu", "nlp", "jerr"), 0),
    }
    if name == "lognet":
        classes = y if outputs > 1 else np.hstack([y, 1 - y])
        arguments |= {"y": np.asfortranarray(classes * weights[:, None]), "a0": intercepts.T}
        arguments |= {"g": np.asfortranarray(np.tile(offset[:, None], outputs)), "kopt": 0}
    else:
        arguments |= {"y": y[:, 0].copy(), "w": weights.copy(), "ca": slopes[:, 0].T}
    if name == "gaussnet":
        arguments |= {"y": y[:, 0] - offset, "ka": 1 if terms < 500 else 2, "rsq": explained}
    else:
        arguments |= {"nulldev": 0.0, "dev": explained}
    if name in ("fishnet", "coxnet"):
        arguments["g"] = offset.copy()
    if follow_up is not None:
        del arguments["y"], arguments["intr"]
        # Ranks, because the routine takes no time of zero.
        stop = np.unique(follow_up, return_inverse=True)[1] + 1.0
        arguments |= {"start": np.zeros(rows), "stop": stop, "status": y[:, 0].astype(np.int32)}
        arguments |= {"strata": np.zeros(0, np.int32), "efron": True}
    shift, columns = _columns(matrix, may_be_sparse=name in ("lognet", "fishnet"))
    result = _routine(name, sparse="x" not in columns)(**arguments, **columns)

    # A negative code is a path that stopped early, which is still a path, as in R.
    steps, code = result["lmu"], result["jerr"]
    if code > 0 or not steps or not np.isfinite(slopes).all():
        raise DossierError(
            f"glmnet stopped with error {code}. Look for a class with almost no weight, for "
            "extreme outliers, and for control variables that separate the outcome."
        )
    coefficients, active = np.zeros((steps, 1 + terms, outputs)), counts[:steps].max()
    coefficients[:, entered[:active]] = slopes[:steps, :, :active].transpose(0, 2, 1)
    coefficients[:, 0] = intercepts[:steps] - shift @ coefficients[:, 1:]
    if steps > 2:
        # The first fit is at an infinite lambda, and R labels it by extending the sequence.
        lambdas[0] = lambdas[1] * (lambdas[1] / lambdas[2]) if lambdas[2] else 0.0
    return lambdas[:steps], coefficients


def _columns(matrix: np.ndarray, *, may_be_sparse: bool) -> tuple[np.ndarray, dict[str, Any]]:
    """What was subtracted from each column, and the matrix as a routine's arguments."""
    if may_be_sparse:
        # Subtracting a centred indicator's lowest value gives it back its zeros.
        lowest = matrix.min(axis=0)
        shift = np.where((matrix == lowest).mean(axis=0) > 0.5, lowest, 0.0)
        nonzero = (matrix != shift).T
        counts = nonzero.sum(axis=1)
        if counts.sum() < _SPARSE * matrix.size:
            return shift, {
                "x_data_array": matrix.T[nonzero] - np.repeat(shift, counts),
                "x_indices_array": np.flatnonzero(nonzero) % len(matrix),
                "x_indptr_array": np.append(0, np.cumsum(counts)),
            }
    return np.zeros(matrix.shape[1]), {"x": np.array(matrix, order="F")}


def _routine(name: str, *, sparse: bool) -> Callable[..., dict[str, Any]]:
    with _loading:
        return getattr(_compiled(name), f"sp{name}" if sparse else name)


@cache
def _compiled(name: str) -> ModuleType:
    package = find_spec("glmnet")
    assert package and package.submodule_search_locations
    spec = PathFinder.find_spec(f"glmnet._{name}", package.submodule_search_locations)
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
