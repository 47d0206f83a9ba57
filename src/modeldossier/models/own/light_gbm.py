"""A LightGBM model, from its text file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from modeldossier.models.own.booster import Booster, check_objective, model_bytes, rounds_to_use
from modeldossier.models.own.engine import Engine, ModelError, Outputs, Setting
from modeldossier.models.own.features import Feature, columns_of, find_features
from modeldossier.wording import listed

_VERIFIED_ROWS = 200


def _load(saved: bytes) -> Any:
    import lightgbm

    return lightgbm.Booster(model_str=saved.decode())


def _fields(text: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in text.splitlines() if line)


def _sections(saved: bytes) -> list[dict[str, str]]:
    """The header, and then each tree."""
    return list(map(_fields, saved.decode().partition("\nend of trees")[0].split("\nTree=")))


@dataclass(frozen=True)
class LightGbm(Booster):
    description = "LightGBM model"

    @cached_property
    def booster(self) -> Any:
        return _load(self.saved)

    def _predict(self, matrix: np.ndarray, threads: int = 1, **options: bool) -> np.ndarray:
        found = self.booster.predict(
            matrix, num_iteration=self.rounds, num_threads=threads, **options
        )
        return found.reshape(len(matrix), -1)

    def run(self, frame: pd.DataFrame, threads: int = 1) -> np.ndarray:
        return self._predict(self.matrix(frame), threads)

    def shap_values(self, frame: pd.DataFrame) -> np.ndarray | None:
        # Linear leaves have none, and a forest's are not averaged as its trees are.
        if b"\nis_linear=1" in self.saved or b"\naverage_output" in self.saved:
            return None
        return self._predict(self.matrix(frame), pred_contrib=True)

    @cached_property
    def _grove(self) -> Any:
        from modeldossier.models.own.grove import Grove

        header, *trees = _sections(self.saved)
        outputs = int(header["num_tree_per_iteration"])
        return Grove.of(header, trees[: self.rounds * outputs], len(self.features), outputs)

    def replacer(
        self, frame: pd.DataFrame, sets: Sequence[Sequence[str]], donors: np.ndarray
    ) -> Outputs:
        """Walk only the detours that a donor causes, if that walk gives LightGBM's own numbers."""
        if (grove := self._grove) is not None:
            set_of = {name: index for index, names in enumerate(sets) for name in names}
            places = np.array([set_of.get(feature.column, -1) for feature in self.features])
            matrix = self.matrix(frame)
            outputs = grove.replacer(matrix, places, len(sets), donors)
            first = slice(0, min(len(donors), _VERIFIED_ROWS))
            if np.allclose(outputs(first)[0], self._predict(matrix[first]), rtol=1e-11, atol=1e-13):
                return outputs
        return super().replacer(frame, sets, donors)


def open_lightgbm(setting: Setting) -> Engine:
    import lightgbm

    saved = model_bytes(setting.options.lightgbm)
    try:
        # LightGBM ends the whole process when a file is cut short among its trees.
        if b"\nend of trees" not in saved:
            raise ValueError
        # Its index of the trees counts bytes, which a checkout on Windows changes.
        saved = saved.replace(b"\r\n", b"\n")
        booster = _load(saved)
    except (ValueError, lightgbm.basic.LightGBMError):
        raise ModelError(
            "LightGBM can't read its file. Write it again with `booster.save_model(...)`, or "
            "`model.booster_.save_model(...)` for a scikit-learn estimator."
        ) from None
    header = _sections(saved)[0]
    objective = header.get("objective", "custom").split()[0]
    check_objective(objective, setting)
    rounds = rounds_to_use(setting, booster.current_iteration())
    names, known = booster.feature_name(), header["feature_infos"].split()
    binary = [name for name, seen in zip(names, known, strict=True) if seen in ("[0:1]", "none")]
    features = find_features(names, setting, binary)
    features = _with_categories(features, known, booster.pandas_categorical or [], setting.frame)
    splits = booster.feature_importance(iteration=rounds)
    split_on = frozenset(f.column for f, count in zip(features, splits, strict=True) if count)
    _require_known_codes(features, known, setting.frame)
    return LightGbm(columns_of(features), saved, tuple(features), objective, rounds, split_on)


def _with_categories(
    features: list[Feature], known: list[str], saved: list[list[object]], frame: pd.DataFrame
) -> list[Feature]:
    """The file lists a frame's categories in the order of its columns, but without their names.

    `known` is what LightGBM saw of each feature: its range in brackets, its codes, or "none".
    """
    lists = [tuple(map(str, levels)) for levels in saved]
    present = [j for j, f in enumerate(features) if f.column in frame and not f.flags]
    coded = [j for j in present if known[j][0] != "[" and known[j] != "none"]
    text = [j for j in present if j in coded or frame[features[j].column].dtype.kind == "O"]

    def fits(levels: tuple[str, ...], j: int) -> bool:
        if features[j].levels is not None:
            return features[j].levels == levels
        column = frame[features[j].column]
        ends = [] if known[j] == "none" else list(map(float, known[j].strip("[]").split(":")))
        unknown = Feature(features[j].column, levels).unknown(column)
        return max(ends, default=0) < len(levels) and 2 * unknown.sum() <= column.notna().sum()

    for candidates in (coded, text, present):
        first = _in_order(lists, candidates, fits)
        if first is not None and first[::-1] == _in_order(lists[::-1], candidates[::-1], fits):
            break
    else:
        if len(coded) != len(lists):
            raise ModelError(
                "Its file lists categories without naming their columns, and they don't match this "
                f"table's in one way only: {'; '.join(listed(each, 5) for each in lists)}. Give "
                "each such column's levels under `categories`, in that order."
            )
        first = coded
    levels = dict(zip(first, lists, strict=True))
    # Codes that go down to -1 are pandas' own, which gives that to a blank.
    blanks = [-1.0 if seen.startswith("[-1:") else np.nan for seen in known]
    return [
        replace(f, blank=blanks[j]) if f.levels else replace(f, levels=levels.get(j, f.levels))
        for j, f in enumerate(features)
    ]


def _in_order(lists: list[tuple[str, ...]], candidates: list[int], fits: Any) -> list[int] | None:
    """For each list, the first of the remaining features that it fits."""
    remaining, found = iter(candidates), []
    for levels in lists:
        if (j := next((j for j in remaining if fits(levels, j)), None)) is None:
            return None
        found.append(j)
    return found


def _require_known_codes(features: list[Feature], known: list[str], frame: pd.DataFrame) -> None:
    for feature, seen in zip(features, known, strict=True):
        if seen[0] == "[" or seen == "none" or feature.levels or feature.column not in frame:
            continue
        values = feature.values(frame[feature.column])
        values = values[~np.isnan(values)]
        if len(values) and not np.isin(values, np.array(seen.split(":"), float)).any():
            raise ModelError(
                f"It knows {feature.column!r} by codes, and the column holds none of them. List "
                "its values under `categories`, in the order of the codes 0, 1, 2 and so on."
            )
