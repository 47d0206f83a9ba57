"""What in a study's rows would reveal a unit: labels, lone values, and amounts that dominate."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.errors import InputError
from modeldossier.families.family import Family
from modeldossier.privacy import (
    FEWEST_TO_NAME,
    FEWEST_UNITS,
    NAMES_UNITS,
    has_safe_spread,
    is_safe,
    safe_quantiles,
    unit_counts,
)
from modeldossier.reading.names import named_person
from modeldossier.reading.people import are_people
from modeldossier.sample import Predictor, Sample
from modeldossier.study.correlation import Correlation
from modeldossier.study.ledger import Ledger
from modeldossier.terms.block import Block
from modeldossier.terms.catalogue import Plain
from modeldossier.terms.coding import Layout
from modeldossier.terms.factor import Factor
from modeldossier.wording import counted

_OR_SWITCH = (
    "`privacy: {every_total: true}` makes a dossier all the same, which is not safe to send."
)


def private_amounts(family: Family, sample: Sample) -> list[np.ndarray]:
    """What a cell's totals add up, of which one unit's part must stay hidden.

    A count of events is no such amount: one event among many units does not say whose it was.
    """
    amounts = [sample.rate_weights]
    if sample.follow_up is not None:
        amounts.append(sample.weights * sample.follow_up)
    # Under unequal weights, the total of a single event is that row's weight.
    if not (family.has_classes or family.counts) or np.ptp(sample.weights):
        amounts += list(sample.weights * sample.y.T)
    return amounts


def with_levels(
    ledger: Ledger, blocks: Sequence[Plain], sample: Sample, correlation: Correlation
) -> Ledger:
    for j, block in enumerate(blocks):
        if isinstance(block, Factor):
            group, slot = correlation.group_of(j), block.slot(sample.values[:, j])
            ledger.enter(j, slot, len(block.slot_terms), group.members if group else ())
    return ledger


def failing_terms(
    layout: Layout[Block], train: Sample, units: np.ndarray, rule: Callable[..., bool]
) -> np.ndarray:
    """The terms that a rule of `privacy` finds unsafe."""
    failing = np.zeros(len(layout.terms), dtype=bool)
    for b, (block, span) in enumerate(zip(layout.blocks, layout.spans, strict=True)):
        if not layout.is_indicator[span].all():
            columns = block.encode(layout.columns(b, train.values)).T
            failing[span] = [not (_is_flag(x) or rule(x, units, train.weights)) for x in columns]
    return failing


def _is_flag(values: np.ndarray) -> bool:
    """The mean of such a column is only a count."""
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def require_crowd(family: Family, train: Sample, units: np.ndarray, config: Config) -> None:
    """Every model holds the outcome's mean, so that mean can't be withheld."""
    if config.privacy.every_total or is_safe(units, *private_amounts(family, train)):
        return
    if (count := len(np.unique(units))) < FEWEST_UNITS:
        raise InputError(
            f"The training rows come from only {counted(count, 'unit')}, and a summary of fewer "
            f"than {FEWEST_UNITS} would describe each of them. Add units, or check `split.group`. "
            f"{_OR_SWITCH}"
        )
    column, mend = config.target, "Add rows, or limit its largest values with `cap`."
    if not is_safe(units, train.rate_weights) or family.has_classes or family.counts:
        column, mend = config.weights or config.exposure or "", "Correct or remove those rows."
    if config.follow_up and not is_safe(units, train.at_risk):
        column = config.follow_up
    raise InputError(
        f"One or two units make up nearly all of {column!r} on the training rows, so any model "
        f"would give their amounts away. {mend} {_OR_SWITCH}"
    )


def guarded(
    predictor: Predictor,
    column: np.ndarray,
    units: np.ndarray,
    is_test: np.ndarray,
    weights: np.ndarray,
    min_rows: int,
) -> Predictor:
    """The predictor, with what its block must know so as to reveal no unit."""
    fewest = min(FEWEST_TO_NAME, min_rows)
    if predictor.levels is not None:
        seen, held = (
            _holders(column[rows], units[rows], len(predictor.levels))
            for rows in (~is_test, is_test)
        )
        few = np.flatnonzero(np.where(seen > 0, seen < fewest, held < FEWEST_TO_NAME))
        return replace(predictor, unnamed=frozenset(few.tolist()))
    values, units = predictor.ordinary(column[~is_test]), units[~is_test]
    if has_safe_spread(values, units, weights[~is_test]):
        return predictor
    apart = np.abs(values - np.nanmedian(values)) > 0
    if len(np.unique(units[apart])) < fewest:
        return replace(predictor, is_lone=bool(apart.any()))
    if _is_flag(values):
        return predictor
    middle = safe_quantiles(values, units, [0.5])
    return replace(predictor, fill=float(middle[0]) if len(middle) else 0.0)


def _holders(column: np.ndarray, units: np.ndarray, levels: int) -> np.ndarray:
    known = ~np.isnan(column)
    return unit_counts(column[known].astype(np.intp), units[known], levels)


def naming_disclosures(
    blocks: Sequence[Plain], train: Sample, units: np.ndarray, config: Config
) -> Iterator[Disclosure]:
    """Only the config can make a model name its units, and page one then says so."""
    for block, column in zip(blocks, train.values.T, strict=True):
        if not isinstance(block, Factor):
            continue
        name, levels = block.name, block.inputs[0].levels or ()
        own = [int(term.example) for term in block.slot_terms if term.kind == "level"]
        personal = named_person(name) or are_people(levels)
        if personal and name not in config.keep:
            raise InputError(
                f"{name!r} seems to name people, and as a predictor it would print their names "
                "beside their outcomes. Name it as `split.group` if each has several rows, or list "
                "it under `exclude`. `keep` uses it, and the dossier is then not safe to send."
            )
        if personal:
            why = "seems to name people, and `keep` makes it a predictor"
        elif few := int((_holders(column, units, len(levels))[own] < FEWEST_TO_NAME).sum()):
            why = f"has {counted(few, 'level')} that only one or two units hold"
        else:
            continue
        text = (
            f"This dossier is not safe to send: {name} {why}. Its levels are printed with their "
            "effects, because the config asks for them through `keep`, `reference` or "
            "`min_level_rows`."
        )
        yield Disclosure(NAMES_UNITS, "data", "serious", text, (name,))
