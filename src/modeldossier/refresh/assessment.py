"""Judge a new table against a baseline's frozen bins and model. The refit plays no part."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.errors import InputError
from modeldossier.families.family import Family
from modeldossier.findings.in_sample import IN_SAMPLE
from modeldossier.models.glm.scoring import (
    SPECIFICATION,
    ModelFile,
    columns,
    family_of,
    specification_of,
)
from modeldossier.privacy import is_safe
from modeldossier.refresh import reasons as say
from modeldossier.refresh.bins import Population
from modeldossier.refresh.blurring import blurred_drift, blurred_performance
from modeldossier.refresh.drift import drift_table, worst_windows
from modeldossier.refresh.effects import effects_table
from modeldossier.refresh.feed import Finding, Past, feed_table
from modeldossier.refresh.frozen import frozen_table
from modeldossier.refresh.impact import Gauge
from modeldossier.refresh.overlap import Overlap, Standing
from modeldossier.refresh.profile import profiles_of
from modeldossier.refresh.refit import Edition, held_out_size
from modeldossier.refresh.watched import Watched
from modeldossier.sample import Sample
from modeldossier.study.counted import expand
from modeldossier.study.outcome import read_outcome, target_column
from modeldossier.study.rows import multiplicity
from modeldossier.wording import listed

FEWEST_ROWS = 30
# PSI, impact, performance and reversed effects share `refresh.significance` equally.
KINDS_OF_TEST = 4
_FROZEN = ("target", "family", "tweedie_power", "positive", "weights", "exposure")
Among = Callable[[np.ndarray], Population]
"""From a mask of the table's rows to the rows that they stand for, without their columns."""


@dataclass(frozen=True)
class Assessment:
    reasons: list[str]
    tables: dict[str, pd.DataFrame]
    rows: dict[str, int | None]
    windows: dict[str, pd.Index]
    """The rows behind each window of the drift. One that stands for several is repeated."""
    everyone: pd.Index
    """The same for the whole table."""

    @property
    def status(self) -> str:
        """The tables' `review` columns are the one source of it, and of the reasons for it."""
        asked = any(table["review"].any() for table in self.tables.values())
        return "review" if asked else "no_action"


def require_columns(model: ModelFile, frame: pd.DataFrame) -> None:
    text, numeric = columns(model)
    amounts = map(model.get, ("weights", "per", "counts", "trials", "follow_up"))
    needed = dict.fromkeys([model["target"], *text, *numeric, *amounts])
    if absent := [repr(name) for name in needed if name is not None and name not in frame]:
        raise InputError(
            f"The table lacks {listed(absent)}, which the baseline's model needs. Restore the "
            "column, or make a new baseline with `dossier run` and sign it."
        )


def assess(
    frame: pd.DataFrame,
    standing: Standing,
    baseline: Edition,
    config: Config,
    overlap: Overlap,
    since_last: Overlap | None = None,
    past: Past | None = None,
    *,
    watched: Watched | None = None,
    changes: Sequence[Finding] = (),
    cautions: Sequence[str] = (),
) -> Assessment:
    """`overlap` is with the baseline's table, and `since_last` with the table before this one.

    `watched` is the baseline's subject, by default its GLM. `changes` and `cautions` are on that.
    """
    watched = watched or Watched(baseline.model)
    model, options = watched.file, config.refresh
    require_columns(model, frame)
    level, every_total = options.significance / KINDS_OF_TEST, config.privacy.every_total
    rows = Population(watched.columns(frame), standing.units).finite()
    reading = _as_baseline(model, config)
    times = multiplicity(frame, reading) * standing.selected
    family, sample, strangers = _outcomes(frame[standing.selected], rows, model, reading)
    known, place = frame.index.isin(sample.rows), frame.index.get_indexer(sample.rows)

    def among(mask: np.ndarray) -> Population:
        return Population(frame[[]], rows.cluster).written_out(times * mask)

    recent = None if since_last is None or since_last.method == "unknown" else since_last
    first = "table" if overlap.method == "unknown" else "new"
    unused = _windows(first, overlap.unused & known, recent.unused if recent else None, among)
    samples = {window: sample.take(mask[place]) for window, mask in unused.items()}
    samples = samples if watched.is_at_hand else {}
    masks = _drift_windows(first, overlap, recent, among)
    arrived = {window: rows.written_out(times * mask) for window, mask in masks.items()}
    blurred, earlier = overlap.close and not every_total, dict(baseline.tables)
    earlier["performance"] = earlier["performance"].replace({"sample": {IN_SAMPLE: "test"}})
    if blurred:
        tested = held_out_size(earlier)
        earlier["performance"] = blurred_performance(earlier["performance"], tested)
    profiles = profiles_of(watched, earlier)
    gauge = Gauge(watched, profiles, family.eta_unit(sample), config.seed, every_total)
    # A change of unit can send a frozen prediction to infinity. The drift then says so.
    with np.errstate(all="ignore"):
        drift = drift_table(
            earlier,
            gauge,
            arrived,
            options,
            level=level,
            min_level_rows=config.min_level_rows,
        )
        scored = {
            window: (part, watched.expected(rows.frame.loc[part.rows], part))
            for window, part in samples.items()
        }
        classes = tuple(model["classes"]) if family.per_class else ("",)
        frozen = frozen_table(
            watched, family, classes, scored, earlier, options, level, every_total
        )
        effects = effects_table(
            family,
            watched,
            rows.frame,
            samples,
            limit=options.reversal,
            level=level,
            seed=config.seed,
        )
    drift = blurred_drift(drift) if blurred else drift
    tables = {
        "feed": feed_table(overlap, since_last, past or Past(), known, strangers, options, changes),
        "drift": worst_windows(drift),
        "drift_windows": drift,
        "frozen_performance": frozen,
        "frozen_effects": effects,
    }
    counts = _counts(frame, overlap, known, standing, config)
    usable = int((overlap.unused & known).sum())
    # Where the subject is not at hand, `changes` has said why nothing was measured.
    measured = bool(samples) or not watched.is_at_hand
    limits = [*say.limits(overlap, list(arrived), counts["new"] or 0, usable, measured=measured)]
    limits += cautions
    if samples and family.is_censored and "gap" not in set(frozen["metric"]):
        limits.append(say.TOO_BRIEF)
    if counts["new_with_outcome"] and not counts["new_trained"]:
        limits.append(say.nothing_new_learned(usable, config))
    notes = say.notes(drift, frozen, profiled="profile" in earlier, blurred=blurred)
    reasons = [*say.findings(tables, family, level, limits), *notes]
    windows = {window: part.frame.index for window, part in arrived.items()}
    return Assessment(reasons, tables, counts, windows, among(standing.selected).frame.index)


def _counts(
    frame: pd.DataFrame, overlap: Overlap, known: np.ndarray, standing: Standing, config: Config
) -> dict[str, int | None]:
    trained = standing.trained | (standing.tested & (config.final_fit == "all_rows"))
    counts: dict[str, int | None] = {
        "new": int((overlap.arrived & standing.selected).sum()),
        "new_with_outcome": int((overlap.unused & known).sum()),
        "new_trained": int((overlap.unused & trained).sum()),
        "revised": overlap.revised,
        "corrected": overlap.corrected,
        "gone": overlap.gone,
    }
    if overlap.method == "unknown":
        counts = dict.fromkeys(counts)
    without_outcome = int(target_column(frame, config).isna().sum())
    return {"table": len(frame), "without_outcome": without_outcome, **counts}


def _windows(
    first: str, new: np.ndarray, recent: np.ndarray | None, among: Among
) -> dict[str, np.ndarray]:
    """In a growing table, the months before would dilute a change in the last one."""
    windows = {first: new}
    # Two windows that differ in only a few units would give those units away.
    if recent is not None and is_safe(among(new & ~recent).cluster):
        windows["recent"] = new & recent
    units = {name: among(mask).cluster for name, mask in windows.items()}
    return {
        n: windows[n] for n, held in units.items() if len(held) >= FEWEST_ROWS and is_safe(held)
    }


def _drift_windows(
    first: str, overlap: Overlap, recent: Overlap | None, among: Among
) -> dict[str, np.ndarray]:
    whole = {"table": np.ones(len(overlap.arrived), dtype=bool)}
    # In a snapshot of the same units, newcomers differ from the rest by nature.
    if overlap.revised > (~overlap.arrived).sum() / 2:
        return whole
    windows = _windows(first, overlap.arrived, recent.arrived if recent else None, among)
    return windows | whole if overlap.revised or not windows else windows


def _as_baseline(model: ModelFile, config: Config) -> Config:
    """The outcome is read as the baseline's was. Which rows to use is for this run to say."""
    frozen = specification_of(model)
    keys = {key: model[key] for key in _FROZEN} | {k: getattr(frozen, k) for k in SPECIFICATION}
    if frozen.trials:  # Its classes are not the table's own.
        keys["positive"] = None
    return config.model_copy(update=keys | {"rows": {}, "horizons": family_of(model).horizons})


def _outcomes(
    frame: pd.DataFrame, rows: Population, model: ModelFile, config: Config
) -> tuple[Family, Sample, Mapping[str, int]]:
    """The rows with a known outcome, and the classes that the baseline lacks."""
    outcome, batches = expand(read_outcome(frame, config), config)
    y, stratum, strangers = outcome.y, outcome.stratum, {}
    kept = np.ones(len(y), dtype=bool)
    if outcome.family.has_classes:
        stratum = pd.Index(model["classes"]).get_indexer(outcome.classes)[stratum]
        kept = stratum >= 0
        strangers = pd.Series(outcome.classes).take(outcome.stratum[~kept]).value_counts().to_dict()
        y = np.eye(len(model["classes"]))[stratum][:, outcome.family.has_event :]
    cluster = rows.cluster[rows.frame.index.get_indexer(outcome.rows)]
    if (config.counts or config.trials) and not rows.has_units:
        cluster = batches.of_entry if batches else np.arange(len(y))
    sample = Sample(
        np.empty((len(y), 0)),
        y,
        outcome.weights / outcome.weights.mean(),
        outcome.offset,
        outcome.exposure,
        cluster,
        stratum,
        outcome.rows.to_numpy(),
        shift=outcome.shift,
        counts=outcome.counts,
        follow_up=outcome.follow_up,
    )
    return outcome.family, sample.take(kept), strangers
