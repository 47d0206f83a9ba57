"""What the report says of the specification once the models are fitted."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from modeldossier.censoring import censoring_curve
from modeldossier.config.analysis import GlmOptions
from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.errors import DossierError
from modeldossier.evaluation.cells import public_outcome_sd
from modeldossier.evaluation.censored_metrics import follow_up_of
from modeldossier.models.glm.fits import refit
from modeldossier.models.glm.model import Glm
from modeldossier.models.glm.published import Published
from modeldossier.models.glm.record import RecordGlm
from modeldossier.study.rows import selection_in_words
from modeldossier.study.study import Study
from modeldossier.wording import exact, figure, percent

_FEWEST_DEGREES = 5


def specification_facts(study: Study, config: Config) -> dict[str, object]:
    """Rows of summary.csv, for the keys that the config uses."""
    facts = {
        "selection": selection_in_words(config.rows),
        "rows_not_selected": str(int((~study.selected).sum())) if config.rows else None,
        "cap": None if config.cap is None else f"{config.cap:,.15g}",
        "per": config.per,
        "offset": config.offset and config.offset.column,
        "offset_kind": config.offset and config.offset.key.partition(".")[2],
        "counts": config.counts,
        "trials": config.trials,
        "follow_up": config.follow_up,
        "horizon": exact(study.family.horizons[-1]) if study.family.is_censored else None,
        "follow_up_median": _median_follow_up(study) if study.family.is_censored else None,
        "table_rows": len(study.table_rows) if config.counts or config.trials else None,
        "final_fit": config.final_fit if config.final_fit == "all_rows" else None,
    }
    return {key: fact for key, fact in facts.items() if fact}


def _median_follow_up(study: Study) -> str | None:
    """By the reverse Kaplan-Meier curve, and rounded, since in full it is one row's time."""
    curve = censoring_curve(*follow_up_of(study.every_row))
    reached = curve.times[curve.at(curve.times) <= 0.5]
    return figure(float(f"{reached[0]:.2g}")) if len(reached) else None


def specification_disclosures(
    study: Study, glm: RecordGlm, published: Published, config: Config
) -> Iterator[Disclosure]:
    if published.is_final:
        yield _final_fit(study, glm, published)
    if config.trials and not study.dependence.has_units:
        yield from _extra_binomial(study, glm, glm.options)


def _final_fit(study: Study, tested: RecordGlm, published: Published) -> Disclosure:
    rows = published.study.train
    spread = public_outcome_sd(study, study.train)
    moves = study.family.moves(tested.predict(rows), published.glm.predict(rows), spread)
    share = np.average(moves.sizes > moves.threshold, weights=rows.people)
    text = (
        f"After testing, the GLM was fitted again on all {rows.size:,} rows, of which "
        f"{study.test.size:,} were test rows, with the same terms and the same penalty. That final "
        "fit is the one in model.json, the coefficients, the effects and the rating table. No row "
        "is left to test it on, so all other figures are of the fit on the training rows. The two "
        f"fits' predictions differ by more than {moves.limit} in {percent(share)} of the rows."
    )
    return Disclosure("final_fit", "model", "caution", text)


def _extra_binomial(study: Study, glm: Glm, options: GlmOptions) -> Iterator[Disclosure]:
    """Pearson's statistic over the table's own rows, which single trials can't show."""
    train = study.train
    # On millions of trials, even a light penalty would show as a lack of fit.
    with suppress(DossierError):
        glm = refit(glm, glm.coding, train, options, glm.strength / 1000)
    predicted, line = glm.predict(train), np.unique(train.rows, return_inverse=True)[1]
    excess, variance = (
        np.bincount(line, train.people * amount[:, 0])
        for amount in (train.y - predicted, study.family.variance(predicted))
    )
    # The statistic is far from chi-squared in rows that expect less than about one event.
    usable = variance >= 1
    degrees = int(usable.sum()) - 1 - np.count_nonzero(glm.per_sd)
    if degrees < _FEWEST_DEGREES:
        return
    times = float((excess[usable] ** 2 / variance[usable]).sum() / degrees)
    if times > max(1.5, 1 + 3 * np.sqrt(2 / degrees)):
        text = (
            f"In {usable.sum():,} rows of the table, the events vary {figure(times, 2)} times as "
            "much about the GLM as independent trials would. Either the GLM lacks an effect, or "
            "the trials of a row have something in common. In the second case the intervals are "
            "too narrow and the verdicts too confident: name the rows' unit in `split.group`."
        )
        yield Disclosure("extra_binomial", "data", "serious", text)
