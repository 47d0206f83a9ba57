"""The user's Python function. It runs in a process and a folder of its own: see worker.py."""

import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import file_digest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from modeldossier.models.own.engine import Engine, ModelError, Setting
from modeldossier.models.own.model import require_inputs
from modeldossier.reading.levels import BOOLEANS, match_level
from modeldossier.wording import counted, listed

_PROBED_ROWS = 2000
File = tuple[str, Path, str]
"""Its name in the function's folder, its path and its hash."""


class _Worker:
    def __init__(self, function: str, files: tuple[File, ...]) -> None:
        command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.turn = threading.Lock()
        weakref.finalize(self, self.process.communicate)
        self.ask((function, {name: str(path.absolute()) for name, path, _ in files}))

    def ask(self, question: object) -> Any:
        assert self.process.stdin and self.process.stdout
        try:
            with self.turn:
                pickle.dump(question, self.process.stdin, pickle.HIGHEST_PROTOCOL)
                self.process.stdin.flush()
                answer, fault = pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError):
            fault = "The function's process ended without an answer. It may have run out of memory."
        if fault:
            raise ModelError(fault)
        return answer


# The steps of a run share a process, and so one worker, which loads the model once.
_worker = lru_cache(maxsize=8)(_Worker)


@dataclass(frozen=True)
class Function(Engine):
    description = "Python function"

    function: str
    files: tuple[File, ...]
    """The script comes first."""
    whole: frozenset[str]
    """The columns in which every row has a whole number, or every row a boolean."""
    named: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return self.named

    def answer(self, frame: pd.DataFrame) -> tuple[np.ndarray, tuple[str, ...]]:
        given = {name: _as_read(column, name in self.whole) for name, column in frame.items()}
        return _worker(self.function, self.files).ask(pd.DataFrame(given).reset_index(drop=True))

    def run(self, frame: pd.DataFrame, threads: int = 1) -> np.ndarray:
        return self.answer(frame)[0]

    def check(self, frame: pd.DataFrame) -> None:
        """Every measure here predicts for some rows at a time, and in another order."""
        rows = _probed(frame)
        some = np.random.default_rng(0).permutation(len(rows))[: len(rows) // 2 + 1]
        together, apart = self.run(rows)[some], self.run(rows.take(some))
        if not np.allclose(together, apart, rtol=1e-5, atol=1e-7, equal_nan=True):
            raise ModelError(
                "The function gives a row another prediction when it is called with other rows. It "
                "must keep their order, draw nothing at random, and learn nothing from them, such "
                "as a mean to fill gaps with or the codes of levels."
            )

    def used(self, frame: pd.DataFrame) -> tuple[str, ...]:
        """Found by trying other rows' values, so a column that rarely matters may be missed."""
        rows = _probed(frame)
        before, rng = self.run(rows), np.random.default_rng(0)

        def matters(name: str) -> bool:
            # Half of the rows get one of the distinct values, so that rare levels are tried too.
            pools = frame[name], frame[name].drop_duplicates()
            lent = [pool.sample(len(rows), replace=True, random_state=rng) for pool in pools]
            tried = pd.concat(lent).sample(len(rows), random_state=rng).array
            after = self.run(rows.assign(**{name: tried}))
            return not np.allclose(before, after, rtol=1e-12, atol=0, equal_nan=True)

        return tuple(filter(matters, frame.columns))

    def remarks(self, frame: pd.DataFrame) -> Iterable[str]:
        script, *others = (name for name, _, _ in self.files)
        yield f"It is {self.function} in {script}{f', with {listed(others)}' if others else ''}."
        yield (
            "The columns that it uses were found by changing each in "
            f"{counted(len(_probed(frame)), 'row')}."
        )


def _probed(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.iloc[:: -(-len(frame) // _PROBED_ROWS)]


def _is_whole(column: pd.Series) -> bool:
    if column.dtype.kind == "f":
        return bool(((column % 1 == 0) & (column.abs() < 2**53)).all())
    return column.dtype.kind == "O" and _is_boolean(column) and bool(column.notna().all())


def _is_boolean(column: pd.Series) -> bool:
    return all(str(level).upper() in BOOLEANS for level in column.cat.categories)


def _as_read(column: pd.Series, whole: bool) -> pd.Series:
    """With the type that pandas.read_csv gives it, whichever of its rows these are."""
    if column.dtype.kind == "f":
        return column.astype("int64") if whole and _is_whole(column) else column
    if column.dtype.kind != "O":
        return column
    if not _is_boolean(column):
        return column.astype("str")
    truth = column.astype(object).map(lambda cell: str(cell).upper() == "TRUE", na_action="ignore")
    return truth.astype(bool if whole and _is_whole(column) else object)


def open_function(setting: Setting) -> Engine:
    options, frame = setting.options, setting.frame
    assert options.python and options.function
    files = []
    for name, path in {options.python.name: options.python, **options.beside}.items():
        with path.open("rb") as file:
            files.append((name, path, file_digest(file, "sha256").hexdigest()))
    inputs = options.inputs or tuple(frame.columns)
    require_inputs([name for name in inputs if name != setting.target], frame)
    whole = frozenset(name for name in inputs if name in frame and _is_whole(frame[name]))
    engine = Function(inputs, options.function, tuple(files), whole)
    if setting.target in inputs:
        return engine
    names = engine.answer(_probed(frame[list(inputs)]))[1]
    are_classes = len(names) > 1 and all(match_level(name, setting.classes) for name in names)
    return replace(engine, named=names) if are_classes else engine
