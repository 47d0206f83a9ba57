"""An XGBoost model, from its JSON or UBJSON file."""

import json
import re
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from modeldossier.config.models import Scale
from modeldossier.models.own.booster import Booster, check_objective, model_bytes, rounds_to_use
from modeldossier.models.own.engine import Engine, ModelError, Setting
from modeldossier.models.own.features import columns_of, find_features

_AS_MARGINS = ("binary:logitraw", "multi:softmax")
"""These objectives predict no probability, but their margins give one."""


def _load(saved: bytes) -> Any:
    import xgboost

    with warnings.catch_warnings(action="ignore"):
        return xgboost.Booster({"nthread": 1}, model_file=bytearray(saved))


@dataclass(frozen=True)
class XgBoost(Booster):
    description = "XGBoost model"

    has_trees: bool
    base_margin: bool

    @cached_property
    def booster(self) -> Any:
        return _load(self.saved)

    @property
    def scale(self) -> Scale:
        return "link" if self.objective in _AS_MARGINS else "mean"

    def _predict(self, frame: pd.DataFrame, **options: bool) -> np.ndarray:
        import xgboost

        matrix = self.matrix(frame)
        # A level's code is its place among the saved categories, so none needs coding again.
        rows = xgboost.DMatrix(
            np.clip(matrix, -3e38, 3e38),
            feature_types=self.booster.feature_types,
            enable_categorical=True,
            base_margin=np.zeros(len(matrix)) if self.base_margin else None,
            nthread=1,
        )
        rounds = (0, self.rounds * self.has_trees)
        found = self.booster.predict(
            rows, iteration_range=rounds, validate_features=False, **options
        )
        return found.astype(float)

    def run(self, frame: pd.DataFrame, threads: int = 1) -> np.ndarray:
        found = self._predict(frame, output_margin=self.objective in _AS_MARGINS)
        return found.reshape(len(frame), -1)

    def shap_values(self, frame: pd.DataFrame) -> np.ndarray | None:
        return self._predict(frame, pred_contribs=True) if self.has_trees else None


def open_xgboost(setting: Setting) -> Engine:
    import xgboost

    saved = model_bytes(setting.options.xgboost)
    try:
        booster = _load(saved)
    except (ValueError, xgboost.core.XGBoostError):
        raise ModelError(
            'XGBoost can\'t read its file. Write it again with `model.save_model("model.json")`.'
        ) from None
    learner = json.loads(booster.save_config())["learner"]
    objective = learner["objective"]["name"]
    check_objective(objective, setting)
    count = booster.num_features()
    names = booster.feature_names or list(map(str, range(count)))
    features = find_features(names, setting, set(names) - _amounts(booster))
    types = booster.feature_types or "?" * count
    for j, levels in enumerate(_categories(booster)):
        if levels is not None and features[j].levels is None:
            features[j] = replace(features[j], levels=tuple(map(str, levels.to_pylist())))
        elif types[j] == "c" and features[j].levels is None:
            raise ModelError(
                f"It takes {features[j].column!r} as categories, but its file does not list them. "
                "Give them under `categories`, in the order of the codes 0, 1, 2 and so on."
            )
        elif types[j] == "c":
            features[j] = replace(features[j], blank=np.nan)
    rounds, has_trees = _rounds(booster, setting), learner["gradient_booster"]["name"] != "gblinear"
    split_on = frozenset(columns_of(features))
    if has_trees:
        names, scored = booster.feature_names or [f"f{j}" for j in range(count)], booster[:rounds]
        split_on = frozenset(features[names.index(name)].column for name in scored.get_score())
    inputs = columns_of(features)
    margin = _has_base_margin(setting, inputs)
    return XgBoost(inputs, saved, tuple(features), objective, rounds, split_on, has_trees, margin)


def _amounts(booster: Any) -> set[str]:
    """The inputs that some tree splits where no column of 0 and 1 would be split."""
    splits = re.findall(r"\[([^\[\]<]+)<([^\]]+)\]", "".join(booster.get_dump()))
    return {name for name, at in splits if float(at) not in (0.5, 1)}


def _categories(booster: Any) -> list[Any]:
    """XGBoost saves a frame's categories from version 3.1."""
    saved = hasattr(booster, "get_categories") and booster.get_categories(export_to_arrow=True)
    if not saved or saved.empty():
        return [None] * booster.num_features()
    return [levels for _, levels in saved.to_arrow()]


def _rounds(booster: Any, setting: Setting) -> int:
    """After early stopping, an estimator predicts with the best round, and a booster with all."""
    saved, best = booster.num_boosted_rounds(), booster.attr("best_iteration")
    if setting.options.iterations or best is None or int(best) + 1 >= saved:
        return rounds_to_use(setting, saved)
    if booster.attr("scikit_learn"):
        return int(best) + 1
    raise ModelError(
        f"It stopped early, and holds rounds past its best. Set `iterations: {int(best) + 1}` to "
        f"predict with the best, or `iterations: {saved}` for all, as `Booster.predict` does."
    )


def _has_base_margin(setting: Setting, inputs: tuple[str, ...]) -> bool:
    """The file does not say, and a wrong guess would be off by the base score in every row."""
    options = setting.options
    if options.base_margin is not None:
        return options.base_margin
    is_rate = setting.exposure not in (None, *inputs) and not options.includes_exposure
    if is_rate or options.add_offset:
        raise ModelError(
            "Its file does not say whether the exposure or the offset was its `base_margin` when "
            "it was fitted, and that changes every prediction. Set `base_margin: true` if it was, "
            "or else `base_margin: false`."
        )
    return False
