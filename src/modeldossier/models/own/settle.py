"""Settle what an own model's output means: from its file, from the config, or else not at all.

The outcomes never choose a meaning. They only stop a run whose meaning is plainly the wrong one.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.errors import suggestion
from modeldossier.models.own.engine import Engine, ModelError, Setting
from modeldossier.models.own.meaning import Meaning
from modeldossier.models.own.possible import require_possible
from modeldossier.reading.columns import in_order
from modeldossier.reading.levels import match_level
from modeldossier.sample import Sample
from modeldossier.wording import counted, figure, listed, quoted

FLOOR = 0.001
"""A rate of zero counts as this share of the model's mean rate."""
_CLEAR = 4.0
"""In standard errors."""
_PROBED_ROWS = 500


def settle(
    engine: Engine, setting: Setting, config: Config, output: np.ndarray, rows: Sample
) -> Meaning:
    """`output` is for `rows`, which are all of the study's."""
    options, family = setting.options, setting.family
    scale = options.scale or engine.scale
    if options.scorecard and not engine.is_additive:
        scale = "points"
    if (options.scorecard or options.event) and not family.has_event:
        raise ModelError(
            f"`scorecard` and `event` are for a binomial outcome, and this one is {family.label}."
        )
    outputs, flipped = _outputs(engine, setting, output.shape[1])
    meaning = Meaning(family, scale, options.scorecard, outputs, flipped)
    require_possible(meaning.means(output), pd.Index(rows.rows), family)
    if family.has_classes and not options.scale and np.isin(output, (0, 1)).all():
        raise ModelError(
            "Its predictions are all 0 or 1, so they seem to be classes. Give the probabilities, "
            "as `predict_proba` does, or set `scale: mean` to keep them as they are."
        )
    meaning = replace(
        meaning,
        includes_exposure=_includes_exposure(engine, setting, meaning),
        add_offset=_adds_offset(engine, setting, config),
    )
    if not family.has_classes and family.mean_range[0] == 0:
        rate = np.average(meaning.expected(output, rows.at_unit_exposure)[:, 0])
        if not rate > 1e-100:
            raise ModelError("It predicts zero for every row. Check the model.")
        meaning = replace(meaning, floor=FLOOR * float(rate))
    is_told = bool(options.event or options.classes or engine.classes)
    if family.has_classes and not is_told:
        _require_right_classes(meaning.means(output), rows, setting, output.shape[1] > 1)
    elif not family.has_classes and options.scale is None and scale == "mean":
        _require_no_log(meaning, output, rows)
    if setting.exposure and options.includes_exposure is None and not engine.is_additive:
        _require_rates(meaning, output, rows, setting.exposure)
    return meaning


def _class_named(typed: str, classes: tuple[str, ...], source: str) -> int:
    if (level := match_level(typed, classes)) is None:
        mend = suggestion(typed, classes) or f" The classes are {listed(classes)}."
        raise ModelError(f"{source} names the class {typed!r}, which the outcome lacks.{mend}")
    return classes.index(level)


def _outputs(engine: Engine, setting: Setting, count: int) -> tuple[tuple[int, ...], bool]:
    options, family, classes = setting.options, setting.family, setting.classes
    if count == 1 and not family.per_class:
        named = options.event or "".join((options.classes or engine.classes)[-1:])
        return (0,), bool(named and classes) and _class_named(named, classes, "`event`") == 0
    if count != len(classes):
        wanted = f"has {len(classes)} classes" if classes else "needs one"
        raise ModelError(
            f"It gives {counted(count, 'prediction')} for each row, and the outcome {wanted}. "
            "Check `target` and `family`."
        )
    if options.event and not options.classes:
        return (1,), _class_named(options.event, classes, "`event`") == 0
    order = options.classes or engine.classes or in_order(classes)
    own = [_class_named(name, classes, "`classes`") for name in order]
    if sorted(own) != list(range(count)):
        raise ModelError(f"`classes` must name each of {listed(classes)} once.")
    outputs = tuple(own.index(k) for k in range(count))
    return outputs if family.per_class else outputs[1:], False


def _includes_exposure(engine: Engine, setting: Setting, meaning: Meaning) -> bool:
    told, name = setting.options.includes_exposure, setting.exposure
    if name is None:
        return False
    if told is not None:
        return told
    if engine.can_vary:
        if name not in engine.inputs:
            return False
        frame = setting.frame[list(engine.inputs)].head(_PROBED_ROWS)
        whole, half = (
            meaning.means(engine.run(frame.assign(**{name: frame[name] * share})))
            for share in (1.0, 0.5)
        )
        # Halving it changes nothing in a rate, and halves a total.
        for factor in (1, 2):
            if np.allclose(whole, factor * half, rtol=1e-6, atol=0):
                return factor == 2
    raise ModelError(
        f"Its predictions could be rates per unit of {name}, or each row's total. Set "
        "`includes_exposure: false` for rates, or `includes_exposure: true` for totals."
    )


def _adds_offset(engine: Engine, setting: Setting, config: Config) -> bool:
    told = setting.options.add_offset
    if config.offset is None:
        if told:
            raise ModelError("`add_offset` needs the config's `offset`, to name the column.")
        return False
    if told is not None:
        return told
    if engine.applies_offset is not None:
        return not (engine.applies_offset or config.offset.column in engine.inputs)
    raise ModelError(
        f"Its predictions may or may not allow for the offset {config.offset.column}. Set "
        "`add_offset: true` if that must still be applied, as to a booster that was fitted with "
        "it as the initial score, or `add_offset: false` if they are complete."
    )


def _require_right_classes(
    means: np.ndarray, rows: Sample, setting: Setting, several: bool
) -> None:
    """A model that is clearly worse than chance is almost surely one of the other class."""
    from scipy.optimize import linear_sum_assignment
    from scipy.stats import rankdata

    weights, classes = rows.weights / rows.weights.sum(), setting.classes
    y = rows.y
    if not setting.family.per_class:
        y, means = np.hstack([1 - y, y]), np.hstack([1 - means, means])
    centred = [a - weights @ a for a in (y, rankdata(means, axis=0))]
    y, ranks = (a / np.maximum(np.sqrt(weights @ a**2), 1e-300) for a in centred)
    # By class and output: their rank correlation, in standard errors.
    fit = (y * weights[:, None]).T @ ranks * np.sqrt(rows.effective_size())
    best = linear_sum_assignment(fit, maximize=True)[1]
    if fit[np.arange(len(best)), best].sum() - np.trace(fit) < 4 * _CLEAR:
        return
    if several:
        raise ModelError(
            f"Its outputs were taken for the classes {listed(in_order(classes), 20)}, but they "
            "match the outcomes far better in another order. List their order under `classes`."
        )
    other, event = map(quoted, classes)
    raise ModelError(
        f"The higher its prediction, the rarer the event {classes[1]!r} is, so it seems to predict "
        f"the other class. Set `event: {other}` if so, or `event: {event}` to keep it as it is."
    )


def _require_no_log(meaning: Meaning, output: np.ndarray, rows: Sample) -> None:
    actual = rows.weights @ rows.y[:, 0]
    plain, logged = (
        rows.weights @ each.expected(output, rows)[:, 0]
        for each in (meaning, replace(meaning, scale="log"))
    )
    if actual > 3 * abs(plain) and actual / 3 < logged < actual * 1.5 and output.mean() > 1:
        raise ModelError(
            f"Its predictions average {figure(output.mean())}, far below the outcomes, and look "
            "like their logs. Set `scale: log` if so, or `scale: mean` to keep them as they are."
        )


def _require_rates(meaning: Meaning, output: np.ndarray, rows: Sample, exposure: str) -> None:
    """A model that was fitted to the counts, with no regard to exposure, gives totals."""
    as_taken, as_totals = (
        rows.weights @ rows.y[:, 0] / (rows.weights @ each.expected(output, rows)[:, 0])
        for each in (meaning, replace(meaning, includes_exposure=True))
    )
    if abs(as_taken - 1) > max(0.1, 2 * abs(as_totals - 1)):
        raise ModelError(
            f"Outcomes are {figure(as_taken)} times its predictions as rates per unit of "
            f"{exposure}, and {figure(as_totals)} times them as each row's total. Set "
            "`includes_exposure: false` if they are rates, or `includes_exposure: true` if totals."
        )
