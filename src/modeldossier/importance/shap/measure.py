"""The mean absolute SHAP value, by the most exact route that each model allows."""

from dataclasses import replace

import numpy as np

from modeldossier.disclosure import Disclosure
from modeldossier.importance.bench import Bench
from modeldossier.importance.measure import Measure, Measured, Ranking
from modeldossier.importance.shap import exact, sampled
from modeldossier.intervals import weighted_mean
from modeldossier.models.glm.model import Glm
from modeldossier.models.model import Model
from modeldossier.models.own.model import OwnModel
from modeldossier.privacy import has_safe_mean, has_safe_spread
from modeldossier.sample import Sample
from modeldossier.seeds import stream
from modeldossier.study.study import Study
from modeldossier.wording import listed

MOST_ROWS = 2000
"""To explain, wherever that takes more than adding up terms."""
BACKGROUND_ROWS = 100
"""Where the terms of a pair must be worked out for each of more values than this."""
PREDICTIONS, FEWEST_ROWS = 300_000, 50
"""The budget for sampling, which only a model of over 180 predictors exceeds."""
_MOST_CELLS = 20_000_000
_USE = "It shows what the model uses, not whether that is right"


class Shap(Measure[Model]):
    name = "shap"
    title = "SHAP"
    question = "How far does the predictor move a prediction from the average one?"
    rows = "{held} rows"
    scale = "mean absolute SHAP value, on the link's scale"
    limit = f"{_USE}. It is exact, against the training rows, and ignores correlation."
    step = "shap"

    def compute(self, model: Model, bench: Bench) -> Measured:
        study, config = bench.study, bench.config
        if isinstance(model, Glm) and exact.is_pairwise(model):
            cells = len(study.names) * bench.test.y.shape[1]
            rows = _rows(bench, max(_MOST_CELLS // cells, MOST_ROWS))
            shares = study.family.contrasts(exact.of_glm(model, rows, study.train))
            told = _counted(model, bench, rows) if len(rows) < len(bench.test) else ""
            return _measured(self, model, study, rows, np.abs(shares).mean(axis=2), told)
        if isinstance(model, OwnModel) and (found := self._by_engine(model, bench)):
            return found
        if not (isinstance(model, Glm) or config.models or config.forest.shap):
            return Measured([])
        return _by_sampling(model, bench)

    def _by_engine(self, model: OwnModel, bench: Bench) -> Measured | None:
        study = bench.study
        if (found := engine_shares(model, bench)) is None:
            return None
        rows, shares, background = found
        told = _counted(model, bench, rows)
        if background:
            told += f" They are exact, against {background:,} training rows."
        else:
            told += " They are its own library's, against the rows that its trees were grown on."
        scale = model.engine.terms_scale(model.meaning.scale)
        if background and scale not in ("link", "points", study.family.link):
            told += " They are on the scale on which it adds its terms, and not on the link's."
        route = self if background else TreeShap()
        sizes = np.abs(study.family.contrasts(shares)).mean(axis=2)
        return _measured(route, model, study, rows, sizes, told)


class TreeShap(Shap):
    scale = "mean absolute SHAP value, on the scale of the trees' sum"
    limit = (
        f"{_USE}. It is the library's TreeSHAP, against the rows that grew the trees, and can "
        "pass credit between correlated predictors."
    )


class SampledShap(Shap):
    limit = (
        f"{_USE}. It is sampled, against the training rows, and its interval includes the error "
        "of that. Mixing rows makes rows that do not occur."
    )


def engine_shares(model: OwnModel, bench: Bench) -> tuple[Sample, np.ndarray, int] | None:
    """The rows explained, their SHAP values, and the size of any background of ours."""
    engine, train, background = model.engine, bench.study.train, 0
    rows = _rows(bench, MOST_ROWS)
    if (terms := engine.contributions(model.frame(rows))) is None:
        return None
    by_column = {names[0]: part for names, part in terms.items() if names}
    if engine.is_additive:
        known = model.frame(train)
        paired = {name for names in terms if len(names) > 1 for name in names}
        if not paired:
            rows = bench.test
        elif any(known[name].nunique() > BACKGROUND_ROWS for name in paired):
            rng = stream(bench.config.seed, "shap_background")
            train = train.take(rng.choice(len(train), BACKGROUND_ROWS, replace=False))
            known = model.frame(train)
        with np.errstate(invalid="ignore"):
            by_column = exact.of_terms(
                lambda frame: engine.contributions(frame) or {},
                model.frame(rows),
                known,
                train.weights,
            )
        if not all(np.isfinite(part).all() for part in by_column.values()):
            return None  # A relativity of zero has no logarithm.
        background = train.size
    meaning, names = model.meaning, bench.study.names
    shares = np.zeros((len(rows), len(names), len(meaning.outputs)))
    for j, name in enumerate(names):
        if name in by_column:
            shares[:, j] = by_column[name][:, list(meaning.outputs)]
    if meaning.scale == "points" and meaning.scorecard:
        shares /= meaning.scorecard.per_log_odds
    return rows, -shares if meaning.flipped else shares, background


def _by_sampling(model: Model, bench: Bench) -> Measured:
    study = bench.study
    players = np.flatnonzero(model.reads(study.names)).tolist()
    most = PREDICTIONS // (sampled.DRAWS * (len(players) + 1))
    rows = _rows(bench, int(np.clip(most, FEWEST_ROWS, MOST_ROWS)))
    rng = stream(bench.config.seed, "shap")
    drawn = sampled.draws(model, rows, study.train, players, rng, threads=bench.threads)
    told = (
        f"{_counted(model, bench, rows)} Each is sampled from {sampled.DRAWS} training rows, and "
        "the intervals in importance.csv include the error of that."
    )
    sizes, correction = sampled.sizes(study.family.contrasts(drawn))
    doubt = np.average(correction, axis=0, weights=rows.weights)
    return _measured(SampledShap(), model, study, rows, sizes, told, doubt)


def _rows(bench: Bench, most: int) -> Sample:
    """Single rows and not whole units, since the limit is one of time."""
    test = bench.test
    if len(test) <= most:
        return test
    rng = stream(bench.config.seed, "shap_rows")
    return test.take(np.sort(rng.choice(len(test), most, replace=False)))


def _counted(model: Model, bench: Bench, rows: Sample) -> str:
    total = bench.study.test.size
    which = f"a random {rows.size:,} of the {total:,}" if rows.size < total else f"all {total:,}"
    return f"The {model.label}'s SHAP values are for {which} {bench.study.held} rows."


def _measured(
    route: Shap,
    model: Model,
    study: Study,
    rows: Sample,
    by_row: np.ndarray,
    told: str,
    doubt: np.ndarray | float = 0.0,
) -> Measured:
    """`doubt` is an error in the means besides that of which rows were drawn."""
    mean = weighted_mean(by_row, rows.weights, rows.groupings)
    notes = [Disclosure("shap", "importance", "note", told)] if told else []
    units, withheld = study.units_of(rows), np.zeros((2, len(study.names)), dtype=bool)
    for j, block in enumerate(study.plain.blocks):
        if block.has_slope and not study.every_total:
            column = by_row[:, j], units, rows.weights
            if not has_safe_spread(*column):
                withheld[:, j] = True, not has_safe_mean(*column)
    if names := tuple(study.names[j] for j in np.flatnonzero(withheld[0]).tolist()):
        text = (
            f"One or two units dominate the {model.label}'s SHAP values for {listed(names)}. So "
            "the interval is withheld, and the mean too where it would give their values away."
        )
        notes.append(Disclosure("withheld_shap", "importance", "note", text, names[:50]))
    values = np.maximum(mean.value, 0)
    estimate = replace(
        mean, value=values, se=np.where(withheld[0], np.nan, np.hypot(mean.se, doubt))
    )
    ranking = Ranking(route, model.name, study.names, values, estimate, withheld=withheld[1])
    return Measured([ranking], disclosures=notes)
