"""A script that calls the user's function on each frame that function.py sends it.

It copies the hashed files into an empty folder and works there, so that the function finds them
by their names, and can disturb nothing in the run. It is no sandbox: the code is the user's own.
"""

import importlib.util
import os
import pickle
import shutil
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr", "/lib", "/System", "/Library")
_LIST_IT = "List each file that it needs under `files`, and open it by its name alone."


class Fault(Exception):
    """The message is complete."""


def _watch(folder: Path) -> list[str]:
    """The files that are read from elsewhere, and so would escape the seal."""
    places = (str(folder), sys.prefix, sys.base_prefix, *sys.path, *_SYSTEM)
    allowed = tuple(f"{os.path.realpath(place)}{os.sep}" for place in places if place)
    strays: list[str] = []
    written: set[str] = set()

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int):
            return
        path = os.path.realpath(os.fsdecode(arguments[0]))
        if arguments[2] & (os.O_WRONLY | os.O_RDWR):
            written.add(path)
        # Libraries keep their settings and caches in hidden folders.
        elif not (path.startswith(allowed) or "/." in path or path in written):
            strays.extend([path] * Path(path).is_file())

    sys.addaudithook(hook)
    return strays


def _import(function: str, files: dict[str, str], folder: Path) -> Callable[[pd.DataFrame], Any]:
    script = folder / next(iter(files))
    sys.path.insert(0, str(folder))
    spec = importlib.util.spec_from_file_location(script.stem, script)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(script.stem, module)
    spec.loader.exec_module(module)
    if not callable(found := getattr(module, function, None)):
        raise Fault(f"{script.name} has no function named {function}.")
    return found


def _predict(call: Callable[[pd.DataFrame], Any], frame: pd.DataFrame) -> object:
    rows, found = len(frame), call(frame)
    try:
        values = np.asarray(found, dtype=float)
    except (TypeError, ValueError):
        raise Fault(
            "The function returned something other than numbers. For classes, return the "
            "probabilities, as `predict_proba` does."
        ) from None
    if values.ndim not in (1, 2) or len(values) != rows:
        raise Fault(
            f"The function was given {rows:,} rows, and returned an array of shape {values.shape}. "
            "It must return one prediction for each row, and drop none."
        )
    return values.reshape(rows, -1), tuple(map(str, getattr(found, "columns", ())))


def _in_words(error: BaseException, folder: Path) -> str:
    if isinstance(error, Fault):
        return str(error)
    frames = [f for f in traceback.extract_tb(error.__traceback__) if str(folder) in f.filename]
    where = f" at line {frames[-1].lineno} of {Path(frames[-1].filename).name}" if frames else ""
    said = " ".join(f"{type(error).__name__}: {error}".replace(f"{folder}{os.sep}", "").split())
    mend = ""
    if isinstance(error, ImportError):
        mend = " Install that package beside modeldossier, or list your own module under `files`."
    elif isinstance(error, OSError):
        mend = f" {_LIST_IT}"
    return f"The function failed{where}, with {said[:600].rstrip('.')}.{mend}"


def _serve(folder: Path) -> None:
    # What the function prints must not reach the pipe, and it must not read from it.
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    function, files = pickle.load(questions)
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    os.chdir(folder)
    strays, call, frame = _watch(folder), None, None
    while True:
        answer, fault = None, ""
        try:
            if call is None:
                call = _import(function, files, folder)
            else:
                answer = _predict(call, frame)
            if strays:
                raise Fault(f"The function opens {strays[0]}, which is not sealed. {_LIST_IT}")
        except (Exception, SystemExit) as error:
            fault = _in_words(error, folder)
        pickle.dump((answer, fault), answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
        frame = pickle.load(questions)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        tempfile.TemporaryDirectory(prefix="dossier-function-") as scratch,
        suppress(EOFError, BrokenPipeError, KeyboardInterrupt),
    ):
        _serve(Path(scratch).resolve())
