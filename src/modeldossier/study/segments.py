"""The grades and groups that the config names, and which outcome is the favourable one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.errors import InputError, suggestion
from modeldossier.privacy import FEWEST_TO_NAME, safe_quantiles, unit_counts
from modeldossier.reading.columns import in_natural_order, labels, numbers
from modeldossier.reading.levels import match_level
from modeldossier.sample import Sample
from modeldossier.study.ranges import within_range
from modeldossier.study.split import MOST_SUBGROUPS, Split
from modeldossier.terms.factor import unused_label
from modeldossier.wording import counted, exact, listed

_MOST_CODES = 12
"""A numeric column with more values than this is an amount, and not a list of groups."""
_GOOD = re.compile(
    r"good|(fully )?(re)?paid|approved?|accept(ed)?|granted|originated|performing|current|hired"
    r"|admitted|alive|survived|(no|non|not)[ _-]?default(ed)?"
)
_BAD = re.compile(r"bad|default(ed)?|charged?[ _-]?off|den(y|ied)|declined?|reject(ed)?|refused")


@dataclass(frozen=True)
class Segments:
    """One column's groups."""

    column: str
    labels: tuple[str, ...]
    rows: np.ndarray
    codes: np.ndarray
    """The group of each of `rows`, which are numbers of the table's rows, in order."""
    real: int
    """How many labels are not the pool of rare values or the missing ones, which come last."""
    reference: int = 0
    is_ordered: bool = False
    """Whether the config gives the labels' order."""

    def of(self, sample: Sample) -> np.ndarray:
        return self.codes[np.searchsorted(self.rows, sample.rows)]


@dataclass(frozen=True)
class Segmented:
    grades: Segments | None
    groups: tuple[Segments, ...]
    event_is_good: bool
    disclosures: tuple[Disclosure, ...]


def read_segments(frame: pd.DataFrame, split: Split, config: Config) -> Segmented:
    """`frame` has the rows of `split.outcomes`."""
    fairness, name = config.fairness, config.decision.grades
    for key, asked in (
        ("decision", config.decision.is_asked),
        ("fairness.cutoff", fairness.cutoff),
    ):
        if asked and not split.family.has_event:
            raise InputError(
                f"`{key}` is for an outcome with two classes, but the family is "
                f"{split.family.name}. Remove it."
            )
    grades, groups, notes = None, [], list[Disclosure]()
    if name:
        grades = _by_label(frame[name], split, "decision.grades", config.decision.order)
    for name in dict.fromkeys(fairness.columns):
        groups.append(_groups(frame[name], split, config, notes))
    return Segmented(grades, tuple(groups), _event_is_good(split, config, notes), tuple(notes))


def _groups(column: pd.Series, split: Split, config: Config, notes: list[Disclosure]) -> Segments:
    name = str(column.name)
    if name in config.predictors:
        column = within_range(column, config)[0]
    edges = np.array(config.fairness.bands.get(name, ()))
    if not len(edges) and column.dtype.kind == "f" and column.nunique() > _MOST_CODES:
        units = split.units_of(split.outcomes)
        edges = safe_quantiles(column.to_numpy(), units, (0.25, 0.5, 0.75), rounded=True)
        text = (
            f"{name} is a number, so its groups are bands near its quartiles, with edges at "
            f"{listed([exact(edge) for edge in edges])}. `fairness.bands` sets the edges. If "
            "its values are codes, list it under `factors`."
        )
        notes += [Disclosure("fairness_bands", "data", "note", text)] * bool(len(edges))
    if len(edges):
        values = numbers(column, "`fairness.bands`")
        special = config.predictors[name].special if name in config.predictors else ()
        band = np.searchsorted(edges, values, "right")
        band[np.isnan(values) | np.isin(values, special)] = -1
        found = _segments(name, band, _band_names(edges), split, pool=False)
    else:
        found = _by_label(column, split, "fairness.columns", ())
    if len(found.labels) < 2:
        raise InputError(
            f"`fairness.columns` names {name!r}, which has one group in the rows that are used. "
            "Remove it, or change its `bands`."
        )
    return replace(found, reference=_reference(found, edges, split, config.fairness.reference))


def _band_names(edges: np.ndarray) -> list[str]:
    shown = [exact(edge) for edge in edges]
    between = (f"{low} to <{high}" for low, high in pairwise(shown))
    return [f"under {shown[0]}", *between, f"{shown[-1]} or more"]


def _by_label(column: pd.Series, split: Split, key: str, order: Sequence[str]) -> Segments:
    if column.nunique() > MOST_SUBGROUPS:
        raise InputError(
            f"`{key}` names {column.name!r}, which has {column.nunique():,} values, and the limit "
            f"is {MOST_SUBGROUPS}. Name a column that has the values in wider classes."
        )
    text = labels(column)
    seen = in_natural_order(text.dropna().unique())
    stated = [level for typed in order if (level := match_level(typed, seen))]
    names = list(dict.fromkeys([*stated, *seen]))
    found = _segments(str(column.name), pd.Index(names).get_indexer(text), names, split, pool=True)
    if order and (left := [name for name in found.labels[: found.real] if name not in stated]):
        raise InputError(
            f"`decision.order` lacks {listed(left)}, of {column.name!r}. List them all."
        )
    return replace(found, is_ordered=bool(order))


def _segments(
    name: str, codes: np.ndarray, names: list[str], split: Split, *, pool: bool
) -> Segments:
    """A code of -1 is missing. With `pool`, a label that could point to a unit is not named."""
    other, missing = len(names), len(names) + 1
    codes = np.where(codes < 0, missing, codes)
    if pool:
        rare = unit_counts(codes, split.units_of(split.outcomes), missing + 1) < FEWEST_TO_NAME
        codes[rare[codes] & (codes < other)] = other
    every = [*names, unused_label("(other)", names), unused_label("(missing)", names)]
    used, codes = np.unique(codes, return_inverse=True)
    shown = tuple(every[code] for code in used)
    return Segments(name, shown, split.outcomes.rows, codes, int((used < other).sum()))


def _reference(found: Segments, edges: np.ndarray, split: Split, given: Mapping[str, str]) -> int:
    if (typed := given.get(found.column)) is None:
        # Not the most favoured group, since picking that one would bias every ratio downwards.
        return int(np.bincount(found.codes, split.outcomes.weights)[: found.real or None].argmax())
    if len(edges) and not np.isnan(number := pd.to_numeric(typed, errors="coerce")):
        typed = _band_names(edges)[np.searchsorted(edges, number, "right")]
    if (label := match_level(typed, found.labels)) is None:
        mend = suggestion(typed, found.labels) or f" Its groups are {listed(found.labels)}."
        raise InputError(
            f"`fairness.reference` names {typed!r}, which is no group of {found.column!r}.{mend}"
        )
    return found.labels.index(label)


def _event_is_good(split: Split, config: Config, notes: list[Disclosure]) -> bool:
    given = {"decision": config.decision.favourable, "fairness": config.fairness.favourable}
    stated = set()
    for section, typed in ((key, typed) for key, typed in given.items() if typed is not None):
        if not split.family.has_event:
            raise InputError(
                f"`{section}.favourable` is for an outcome with two classes, but the family is "
                f"{split.family.name}. Remove it."
            )
        stated.add(label := match_level(typed, split.classes))
        if label is None:
            raise InputError(
                f"`{section}.favourable` names {typed!r}, but the outcomes are "
                f"{listed([repr(name) for name in split.classes])}."
            )
    if len(stated) > 1:
        raise InputError("`decision.favourable` and `fairness.favourable` differ. Remove one.")
    if stated or not split.family.has_event:
        return bool(stated) and split.classes[-1] in stated
    (rest, event), section = split.classes, "decision" if config.decision.is_asked else "fairness"
    if _GOOD.fullmatch(event.casefold()) or _BAD.fullmatch(rest.casefold()):
        raise InputError(
            f"The event is {event!r}, which `{section}` would take for the bad outcome. Set "
            f"`positive` to {rest!r} to model the bad outcome, or say which outcome is the good "
            f"one with `{section}.favourable`."
        )
    outcomes = split.outcomes
    if outcomes.mean_rate[0] > 0.5 or _GOOD.fullmatch(config.target.casefold()):
        events = counted(int(outcomes.people @ outcomes.y[:, 0]), "row")
        text = (
            f"{config.target} = {event} ({events} of {outcomes.size:,}) is taken for the "
            "unfavourable outcome, although it may be the good one. If it is, every approval and "
            f"ratio is the wrong way round. `{section}.favourable` settles which it is."
        )
        notes.append(Disclosure("favourable_assumed", "data", "serious", text))
    return False
