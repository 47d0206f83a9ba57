"""Drop-column importance: refit the GLM without a predictor, and predict held-out folds."""

import numpy as np

from modeldossier.importance.bench import Bench, evidence_rows
from modeldossier.importance.donors import singly
from modeldossier.importance.measure import Measure, Measured, Ranking
from modeldossier.intervals import Estimate, weighted_mean
from modeldossier.models.glm.fits import prescaled_matrix, starting_point
from modeldossier.models.glm.newton import LOOSE, Newton
from modeldossier.models.glm.objective import Objective, linear_predictor, penalty_for
from modeldossier.models.glm.record import RecordGlm
from modeldossier.parallel import thread_map
from modeldossier.sample import Sample
from modeldossier.seeds import stream
from modeldossier.study.sampling import random_folds
from modeldossier.study.study import Study

FOLDS = 5
MOST_ACTIVE = 1000
"""Each refit solves for all active coefficients, and there is one refit per active predictor."""


class DropColumn(Measure[RecordGlm]):
    name = "drop_column"
    title = "Drop-column"
    question = "How much worse does the GLM predict when it is refitted without the predictor?"
    rows = "training rows, each predicted from the other folds"
    scale = "rise in {loss}"
    limit = "A predictor with a stand-in scores near zero. It sees only what the GLM can fit."
    applies_to = RecordGlm
    step = "drop_column"

    def compute(self, model: RecordGlm, bench: Bench) -> Measured:
        study = bench.study
        sample = study.train.take(evidence_rows(study, bench.config))
        count, family = len(study.names), study.family
        sets = singly(count) + [list(group.members) for group in study.groups]
        if (active := np.count_nonzero(model.per_sd)) > MOST_ACTIVE:
            reason = f"the model has {active:,} nonzero coefficients, and the limit is "
            reason += f"{MOST_ACTIVE:,}"
            return self.not_computed(model, reason)
        folds = random_folds(sample, FOLDS, stream(bench.config.seed, "drop_column"))
        rise = np.zeros((len(sample), len(sets)))

        def cross_fit(fold: int) -> None:
            rows = np.flatnonzero(folds == fold)
            held = sample.take(rows)
            refits = _Refits(study, model, sample.take(folds != fold), held)
            loss = family.losses(held, refits.predict(refits.full))
            for index, members in enumerate(sets):
                if (dropped := refits.terms_of(members)) is not None:
                    without = refits.predict(refits.without(dropped))
                    rise[rows, index] = family.losses(held, without) - loss

        thread_map(cross_fit, range(folds.max() + 1), bench.threads)
        gain = weighted_mean(rise, sample.weights, sample.groupings)
        parts = [(study.names, slice(count), False)]
        if study.groups:
            parts.append(([group.name for group in study.groups], slice(count, None), True))
        rankings = []
        for names, part, of_groups in parts:
            estimate = Estimate(gain.value[part], gain.se[part], gain.df)
            rankings.append(
                Ranking(self, model.name, names, estimate.value, estimate, "", of_groups)
            )
        return Measured(rankings)


class _Refits:
    """One fold's model at the penalty of record, with its coding relearned, and its refits."""

    def __init__(self, study: Study, record: RecordGlm, rows: Sample, held: Sample) -> None:
        self.family, self.coding = study.family, study.coding_for(rows)
        self.offset = held.offset[:, None]
        matrix = prescaled_matrix(self.coding, record.options, rows)
        objective = Objective.of(study.family, matrix, rows)
        self.held = self.coding.scaled(held.values)
        # Many chosen terms would fit the noise of fewer rows, and dropping any would seem a gain.
        strength = record.strength * (np.sqrt(len(study.train) / len(rows)) if study.choice else 1)
        self.bounds = objective.bounds(penalty_for(self.coding, record.options), strength)
        self.newton = Newton(objective)
        start = starting_point(record, self.coding, objective)
        self.full = self.newton.solve(self.bounds, start, LOOSE)

    def terms_of(self, predictors: list[int]) -> np.ndarray | None:
        """A mask of the predictors' coefficients, or None if dropping them changes nothing."""
        mask = np.zeros(self.full.shape, dtype=bool)
        mask[1 + self.coding.terms_of(predictors)] = True
        return mask if self.full[mask].any() else None

    def predict(self, coefficients: np.ndarray) -> np.ndarray:
        return self.family.mean(linear_predictor(self.held, coefficients) + self.offset)

    def without(self, dropped: np.ndarray) -> np.ndarray:
        return self.newton.solve(self.bounds.without(dropped), self.full, LOOSE)
