"""An ONNX graph, run by onnxruntime."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from modeldossier.models.own.booster import model_bytes
from modeldossier.models.own.engine import Engine, ModelError, Setting
from modeldossier.models.own.features import (
    Feature,
    check_features,
    columns_of,
    feature_remarks,
    find_features,
    matrix_of,
)
from modeldossier.reading.columns import labels, refuse_rows
from modeldossier.reading.levels import match_level
from modeldossier.wording import listed

_TEXT = "tensor(string)"
_TYPES = {"float": "f4", "double": "f8", "int64": "i8", "int32": "i4", "bool": "?", "string": "O"}
_NUMPY = {f"tensor({name})": np.dtype(code) for name, code in _TYPES.items()}


def _load(saved: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # With more threads, trees are added up in any order.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(saved, options, providers=["CPUExecutionProvider"])


@dataclass(frozen=True)
class Port:
    """One of the graph's inputs."""

    name: str
    type: str
    features: tuple[Feature, ...]
    is_flat: bool

    def values(self, frame: pd.DataFrame) -> np.ndarray:
        if self.type == _TEXT:
            # A graph's text can't be missing, and its converters take "" for that.
            texts = [labels(frame[feature.column]).fillna("") for feature in self.features]
            values = np.column_stack([text.to_numpy(object) for text in texts])
        else:
            with np.errstate(all="ignore"):
                values = matrix_of(self.features, frame).astype(_NUMPY[self.type])
        return values[:, 0] if self.is_flat else values


@dataclass(frozen=True)
class OnnxGraph(Engine):
    description = "ONNX model"

    saved: bytes
    ports: tuple[Port, ...]
    output: str
    labelled: tuple[str, ...] = ()
    first_output: int = 0

    @cached_property
    def session(self) -> Any:
        return _load(self.saved)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.labelled

    @property
    def _numeric(self) -> list[Feature]:
        return [feature for port in self.ports if port.type != _TEXT for feature in port.features]

    def answer(self, frame: pd.DataFrame) -> Any:
        given = {port.name: port.values(frame) for port in self.ports}
        try:
            return self.session.run([self.output], given)[0]
        except Exception as error:  # onnxruntime's errors have no common class.
            said = " ".join(str(error).split())
            raise ModelError(f"onnxruntime could not run it on these rows: {said}") from None

    def run(self, frame: pd.DataFrame, threads: int = 1) -> np.ndarray:
        found = self.answer(frame)
        if isinstance(found, list):
            found = [list(row.values()) for row in found]
        return np.asarray(found, dtype=float).reshape(len(frame), -1)[:, self.first_output :]

    def check(self, frame: pd.DataFrame) -> None:
        check_features(self._numeric, frame)
        for port in self.ports:
            for feature in port.features if _NUMPY[port.type].kind in "ib" else ():
                column = frame[feature.column]
                bad = ~(feature.values(column) % 1 == 0)
                refuse_rows(column, bad, "input", "a whole number, as the graph takes it")

    def remarks(self, frame: pd.DataFrame) -> Iterable[str]:
        yield f"Its predictions are the graph's output {self.output}."
        yield from feature_remarks(self._numeric, frame)


def open_onnx(setting: Setting) -> Engine:
    saved = model_bytes(setting.options.onnx)
    try:
        session = _load(saved)
    except Exception as error:
        said = " ".join(str(error).split())
        raise ModelError(
            f"onnxruntime can't read its file, which must stand alone: {said}"
        ) from None
    given = session.get_inputs()
    widths = [each.shape[1] if len(each.shape) == 2 else 1 for each in given]
    for each, width in zip(given, widths, strict=True):
        if each.type not in _NUMPY or len(each.shape) > 2 or not isinstance(width, int):
            raise ModelError(
                f"Its input {each.name!r} is not a fixed number of columns. Predict through a "
                "`python` function."
            )
    names = [each.name for each in given] if max(widths) == 1 else map(str, range(sum(widths)))
    features = find_features(list(names), setting)
    ports = tuple(
        Port(each.name, each.type, tuple(features[end - width : end]), len(each.shape) < 2)
        for each, width, end in zip(given, widths, np.cumsum(widths), strict=True)
    )
    graph = OnnxGraph(columns_of(features), saved, ports, _output(session))
    if setting.target in graph.inputs:
        return graph
    graph.check(setting.frame)
    if not isinstance(first := graph.answer(setting.frame.head(2)), list):
        return graph
    classes = tuple(map(str, first[0]))
    # Mere codes name no class. Of 0 and 1, the second is the event, as it is for a booster.
    are_codes = classes == tuple(map(str, range(len(classes))))
    are_ours = all(match_level(name, setting.classes) for name in classes)
    if are_ours or not are_codes:
        return replace(graph, labelled=classes)
    return replace(graph, first_output=int(len(classes) == 2))


def _output(session: Any) -> str:
    kinds = ("tensor(float)", "tensor(double)", "seq(map(")
    names = [each.name for each in session.get_outputs() if each.type.startswith(kinds)]
    if len(names) > 1:
        names = [name for name in names if "prob" in name.casefold()]
    if len(names) != 1:
        every = listed([each.name for each in session.get_outputs()])
        raise ModelError(
            f"No single one of its outputs ({every}) holds predictions or probabilities. Export it "
            "with that output alone, or predict through a `python` function."
        )
    return names[0]
