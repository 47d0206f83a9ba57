"""Choose the test rows."""

from hashlib import sha256

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.errors import InputError
from modeldossier.reading.columns import labels, refuse_rows
from modeldossier.seeds import private_stream
from modeldossier.study.dependence import Dependence
from modeldossier.study.outcome import Outcome
from modeldossier.study.sampling import random_share
from modeldossier.study.ties import first_rows
from modeldossier.wording import listed

_SMALL_ROWS, _SMALL_EVENTS, _LARGE_ROWS = 1_000, 400, 20_000


def too_small_to_split(outcome: Outcome) -> bool:
    """Whether a quarter of the rows would be under 250, or hold under 100 events.

    A large table keeps its hold-out whatever its events, since cross-validation would be slow.
    """
    sizes = np.bincount(outcome.stratum, outcome.counts)
    # Among censored rows or counts, only the events carry information.
    events = sizes.min() if outcome.family.has_classes else sizes[-1]
    return bool(sizes.sum() < _SMALL_ROWS or (events < _SMALL_EVENTS and sizes.sum() < _LARGE_ROWS))


def given_test_rows(frame: pd.DataFrame, config: Config) -> tuple[np.ndarray, str] | None:
    """If the config fixes them: the mask of test rows, and a sentence on how they were chosen."""
    split = config.split
    if split.column:
        side = labels(frame[split.column]).str.lower()
        refuse_rows(frame[split.column], ~side.isin(["train", "test"]), "split", "train or test")
        return (side == "test").to_numpy(), f"The column {split.column} marks the test rows."
    if split.key:
        names = listed(split.key, 20)
        said = f"The test rows were drawn by a seeded hash of {names}, and of nothing else."
        return _hashed_together(frame[sorted(split.key)], config.seed) < split.test_fraction, said
    if split.time:
        test = _latest(frame[split.time], split.test_fraction, split.test_from)
        earlier, later = (_span(frame[split.time], rows) for rows in (~test, test))
        said = f"The test rows are the latest by {split.time}, {later}."
        return test, f"The training rows run {earlier}. {said}"
    return None


def _span(time: pd.Series, rows: np.ndarray) -> str:
    """By the day at most, or by the month or the quarter where every date starts one."""
    ends = time[rows].agg(["min", "max"])
    if time.dtype.kind == "f":
        # A reading of a fine clock belongs to one row, unlike a year or a day's number.
        if np.ptp(time) and ((time % 1).any() or time.abs().max() >= 1e8):
            ends = ends.round(2 - int(np.floor(np.log10(np.ptp(time)))))
        first, last = (f"{end:.10g}" for end in ends)
    else:
        dates = pd.DatetimeIndex(time.unique())
        unit = "Q" if dates.is_quarter_start.all() else "M" if dates.is_month_start.all() else "D"
        first, last = pd.DatetimeIndex(ends).to_period(unit)
    return f"from {first} to {last}"


def drawn_test_rows(
    frame: pd.DataFrame,
    cluster: np.ndarray,
    stratum: np.ndarray,
    dependence: Dependence,
    blocks_of: str | None,
    config: Config,
) -> tuple[np.ndarray, str]:
    """The same for a draw of whole clusters. `blocks_of` names the time, if they are its blocks."""
    share, unit, together = config.split.test_fraction, dependence.id_column, ""
    if blocks_of:
        together = f", in whole blocks of {blocks_of}"
    elif unit or dependence.shared_columns:
        together = f", keeping the rows of each {unit or 'unit'} together"
    elif dependence.copies:
        together = ", keeping each row and its copies together"
    if not share:
        balance = ", stratified by outcome" if np.ptp(stratum) else ""
        said = f"No rows are set aside. Folds were drawn at random{balance}{together}."
        return np.zeros(len(frame), dtype=bool), said
    # The rows that one line of the table stands for share its id, and are still drawn one by one.
    is_counted = bool(config.counts or config.trials)
    if config.id is not None and not blocks_of and (unit or not is_counted):
        key = unit if unit and frame[unit].notna().all() else config.id
        test = _hashed(frame[key], config.seed)[first_rows(cluster)[cluster]] < share
        return test, f"The test rows were drawn by a seeded hash of {key}{together}."
    test = random_share(cluster, stratum, share, private_stream(config.seed, "split", stratum))
    balance = ", stratified by outcome" if np.ptp(stratum) else ""
    return test, f"The test rows were drawn at random{balance}{together}."


def _hashed(column: pd.Series, seed: int) -> np.ndarray:
    """A uniform draw that depends on the label alone, so it survives the table's growth."""
    return _digests(column, seed) / 2.0**64


def _hashed_together(columns: pd.DataFrame, seed: int) -> np.ndarray:
    mixed = np.zeros(len(columns), dtype=np.uint64)
    for _, column in columns.items():
        mixed = pd.util.hash_array(mixed ^ _digests(column, seed))
    return mixed / 2.0**64


def _digests(column: pd.Series, seed: int) -> np.ndarray:
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    names = labels(pd.Series(distinct)).tolist()
    digests = b"".join(sha256(f"{seed}:{name}".encode()).digest()[:8] for name in names)
    return np.frombuffer(digests, dtype=">u8").astype(np.uint64)[codes]


def _latest(time: pd.Series, share: float, start: str | None) -> np.ndarray:
    if time.dtype.kind not in "fM":
        raise InputError(
            f"`split.time` needs dates or numbers, but {time.name!r} holds text. "
            "Write its dates as 2024-12-31."
        )
    refuse_rows(time, time.isna(), "time", "filled in")
    if start is not None:
        try:
            first = float(start) if time.dtype.kind == "f" else np.datetime64(start)
        except ValueError:
            kind = "a number" if time.dtype.kind == "f" else "a date such as 2024-12-31"
            raise InputError(f"`split.test_from` must be {kind}, not {start!r}.") from None
        return (time >= first).to_numpy()
    # Rows of one moment stay on one side: cut where the share comes nearest.
    moments, counts = np.unique(time.to_numpy(), return_counts=True)
    later = np.cumsum(counts[::-1])[::-1] / len(time)
    return time.to_numpy() >= moments[np.argmin(np.abs(later - share))]
