"""The part of the fitting steps that, with no hold-out, learns each model without each fold."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from modeldossier.config.schema import Config
from modeldossier.errors import DossierError
from modeldossier.models.catalogue import Maker
from modeldossier.models.glm import fits
from modeldossier.models.glm.model import Glm
from modeldossier.models.glm.record import RecordGlm
from modeldossier.models.glm.refusals import refuse_separation
from modeldossier.models.model import Model
from modeldossier.parallel import thread_map
from modeldossier.steps.prepare import coded, terms_from
from modeldossier.study.outer_folds import FOLD_TREES, without_fold
from modeldossier.study.study import Study

Learned = TypeVar("Learned")


def glm_with_folds(study: Study, glm: RecordGlm, config: Config, threads: int) -> RecordGlm:
    """Each fold places its own knots and edges, and makes its own search and choice of penalty."""

    def learn(part: Study) -> Glm:
        units = part.units_of(part.train)
        terms = terms_from(part.family, part.plain.blocks, part.train, units, part.folds, config)
        coding, choice = coded(terms, part.train)
        part = replace(part, coding=coding, choice=choice)
        refuse_separation(part, config.glm)
        return fits.fit_scaled(part, config.glm, fits.fit_internal(part, config.glm)).glm

    return replace(glm, by_fold=_by_fold(study, learn, threads))


def challengers_with_folds(
    study: Study, maker: Maker, config: Config, threads: int
) -> Sequence[Model]:
    """What the maker makes of all rows, each with what it makes without each fold."""
    models = list(maker(study, config, threads))
    if not study.is_cross_validated or not models:
        return models
    forest = config.forest.model_copy(update={"trees": min(config.forest.trees, FOLD_TREES)})
    lighter = config.model_copy(update={"forest": forest})
    made = _by_fold(study, lambda part: list(maker(part, lighter, 1)), threads)
    return [
        replace(model, by_fold=tuple(tuple(own[m] for own in repeat) for repeat in made))
        for m, model in enumerate(models)
    ]


def _by_fold(
    study: Study, learn: Callable[[Study], Learned], threads: int
) -> tuple[tuple[Learned, ...], ...]:
    try:
        return tuple(
            tuple(
                thread_map(
                    lambda held: learn(without_fold(study, held)),
                    [folds == fold for fold in range(folds.max() + 1)],
                    threads,
                )
            )
            for folds in study.outer_folds
        )
    except DossierError as error:
        raise type(error)(
            "With `split.test_fraction: 0` the model is learned again without each fold of the "
            f"rows, and that failed for one fold. {error}"
        ) from error
