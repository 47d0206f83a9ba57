"""The user's own models, which a run measures and never refits."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from modeldossier.config.scorecard import ScorecardOptions
from modeldossier.config.section import Section

FittedOn = Literal["train", "other_data", "all_rows", "some_rows"]
Scale = Literal["mean", "percent", "link", "log", "points"]
KINDS = ("table", "column", "lightgbm", "xgboost", "onnx", "python", "dossier")
PICKLE_ROUTE = (
    "modeldossier loads no pickle, since loading one runs code. Write a function that loads it and "
    'predicts, and name both: {python: "predict.py:predict", files: [model.joblib]}'
)
SPLIT, HASHES = "split", "hashes"
"""With a dossier's place in the list, the keys of `earlier_rows`."""
_PICKLES = (".pkl", ".pickle", ".joblib", ".sav", ".dill")
_TAKEN = ("glm", "forest", "null", "curve", "predictor", "class", "level", "x", "model")
"""The other models' names, and the headings that stand beside models' names in the tables."""
_ONLY_FOR = {
    "sheet": ("table",),
    "function": ("python",),
    "files": ("python",),
    "inputs": ("lightgbm", "xgboost", "onnx", "python"),
    "categories": ("lightgbm", "xgboost", "onnx"),
    "missing_code": ("xgboost", "onnx"),
    "classes": ("column", "lightgbm", "xgboost", "onnx", "python"),
    "iterations": ("lightgbm", "xgboost"),
    "base_margin": ("xgboost",),
    "scale": KINDS[:-1],
    "scorecard": KINDS[:-1],
    "allow": ("dossier",),
    "earlier_rows": ("dossier",),
}


class OwnModelOptions(Section):
    table: Path | None = None
    """A rating table or a scorecard, as a CSV file or a workbook."""
    column: str | tuple[str, ...] | None = None
    """A column of the data that holds the predictions, or one column for each class."""
    lightgbm: Path | None = None
    """The text file that LightGBM's `save_model` writes."""
    xgboost: Path | None = None
    """The .json or .ubj file that XGBoost's `save_model` writes."""
    onnx: Path | None = None
    """An ONNX file."""
    python: Path | None = None
    """`file.py:function`. The function takes a DataFrame, and returns a prediction for each row."""
    dossier: tuple[Path, ...] = ()
    """An earlier dossier, or several whose predictions are multiplied."""
    fitted_on: FittedOn
    """The rows that it was fitted on: this study's training rows, none of this table's, all of
    them, or some that may include test rows."""
    split: Path | None = None
    """With `fitted_on: train`, the `tables/split.csv` from which its training rows were taken."""
    scale: Scale | None = None
    """What its output is: the expected outcome, that in per cent, on the family's link, its log, or
    a score. Absent: what the file says, or else `mean`."""
    scorecard: ScorecardOptions | None = None
    """The scale of its points."""
    event: str | None = None
    """The class that its probability, or its second one, is for. Absent: this study's event."""
    classes: tuple[str, ...] = ()
    """The class of each of its outputs. Absent: those in the file, or else in sorted order."""
    includes_exposure: bool | None = None
    """Whether it predicts each row's total, and not a rate per unit of exposure."""
    add_offset: bool | None = None
    """Whether this study's `offset` must still be applied to its predictions."""
    inputs: tuple[str, ...] = ()
    """The columns that it reads, in its own order. Absent: the names in the file."""
    categories: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """For a column that it takes as the codes 0, 1, 2 and so on, the levels in that order."""
    missing_code: Literal["nan"] | int | None = None
    """What it takes for a blank or an unknown level of such a column, such as pandas' -1."""
    iterations: PositiveInt | None = None
    """How many of a booster's rounds to use."""
    base_margin: bool | None = None
    """Whether XGBoost was fitted with a base margin, which takes the place of its base score."""
    sheet: str | None = None
    """The workbook's sheet that holds the rating table."""
    function: str | None = None
    """The function's name, if `python` gives only the file."""
    files: dict[str, Path] | tuple[Path, ...] = ()
    """The files that the function opens or imports. They are hashed, and put beside it."""
    allow: tuple[str, ...] = ()
    """Columns that an earlier dossier is to score although they don't look like its own."""
    earlier_rows: dict[str, Path] = Field(default_factory=dict)
    """Filled in by a run: the files that tell which rows an earlier dossier was fitted on."""

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        given = dict(given)
        if isinstance(given.get("dossier"), str | Path):
            given["dossier"] = [given["dossier"]]
        if named := re.fullmatch(r"(.+):(\w+)", str(given.get("python"))):
            given["python"], given["function"] = named.groups()
        if given.get("python") and isinstance(given.get("files"), list | tuple):
            folder = Path(given["python"]).parent
            given["files"] = {_beside(Path(file), folder): file for file in given["files"]}
        return given

    @field_validator("table", "lightgbm", "xgboost", "onnx", "python")
    @classmethod
    def _no_pickle(cls, path: Path | None) -> Path | None:
        if path and path.suffix.lower() in _PICKLES:
            raise ValueError(PICKLE_ROUTE)
        return path

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(bool(getattr(self, kind)) for kind in KINDS) != 1:
            raise ValueError(f"give exactly one of {', '.join(KINDS)}")
        for key, kinds in _ONLY_FOR.items():
            if getattr(self, key) not in (None, (), {}) and self.kind not in kinds:
                raise ValueError(f"`{key}` does not apply to `{self.kind}`. Remove it")
        if self.python and not (self.function and self.python.suffix == ".py"):
            raise ValueError('give the file and the function, as in python: "predict.py:predict"')
        if self.scale == "points" and not self.scorecard:
            raise ValueError("points need their scale, as in scorecard: {base_score: 600, ...}")
        if self.scorecard and self.scale not in (None, "points"):
            raise ValueError("`scorecard` is the scale of points, so remove it or `scale`")
        if self.split and self.fitted_on != "train":
            raise ValueError("`split` applies only under `fitted_on: train`")
        for name in map(PurePosixPath, self.beside):
            if name.is_absolute() or ".." in name.parts or not name.parts:
                raise ValueError("a name under `files` must lie inside the function's folder")
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind))

    @property
    def beside(self) -> Mapping[str, Path]:
        """The function's files, by the name under which it finds each."""
        return self.files if isinstance(self.files, dict) else {}

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that hold its predictions."""
        return (self.column,) if isinstance(self.column, str) else self.column or ()


def _beside(file: Path, folder: Path) -> str:
    """A file below the function's folder keeps its place there, and any other just its name."""
    inside = file.relative_to(folder) if file.is_relative_to(folder) else Path(file.name)
    return file.name if inside.is_absolute() or ".." in inside.parts else inside.as_posix()


def require_model_name(name: str) -> None:
    if not re.fullmatch(r"[^\W\d_][\w -]{0,39}", name):
        raise ValueError(
            f"give {name!r} a name of up to 40 letters, digits, - and _, a letter first"
        )
    if name.casefold() in _TAKEN:
        raise ValueError(f"the name {name!r} is taken. Give that model another")
