"""Measure importance. Each measure names the step that computes it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.importance.bench import Bench
from modeldossier.importance.catalogue import measure
from modeldossier.importance.halves import HalfSample, Shares, in_order
from modeldossier.importance.measure import Measured
from modeldossier.importance.resampling import resample
from modeldossier.importance.tree_rules.classes import class_cutoffs
from modeldossier.importance.tree_rules.fitting import TreeRuleFits, fit_rules
from modeldossier.models.forest.model import Forest
from modeldossier.models.glm.record import RecordGlm
from modeldossier.models.model import Model
from modeldossier.study.study import Study


def measure_fits(
    study: Study,
    glm: RecordGlm,
    challengers: Sequence[Model],
    config: Config,
    threads: int,
    halves: Shares = (),
) -> Measured:
    return measure("fits", [glm, *challengers], Bench(study, config, threads, in_order(halves)))


def measure_permutation(
    study: Study, glm: RecordGlm, challengers: Sequence[Model], config: Config, threads: int
) -> Measured:
    return measure("permutation", [glm, *challengers], Bench(study, config, threads))


def measure_conditional(
    study: Study, glm: RecordGlm, challengers: Sequence[Model], config: Config, threads: int
) -> Measured:
    return measure("conditional", [glm, *challengers], Bench(study, config, threads))


def measure_impurity(
    study: Study, glm: RecordGlm, challengers: Sequence[Model], config: Config, threads: int
) -> Measured:
    return measure("impurity", [glm, *challengers], Bench(study, config, threads))


def measure_drop_column(
    study: Study, glm: RecordGlm, challengers: Sequence[Model], config: Config, threads: int
) -> Measured:
    return measure("drop_column", [glm, *challengers], Bench(study, config, threads))


def measure_shap(
    study: Study, glm: RecordGlm, challengers: Sequence[Model], config: Config, threads: int
) -> Measured:
    return measure("shap", [glm, *challengers], Bench(study, config, threads))


def check_rule_classes(study: Study, config: Config) -> dict[str, float | None]:
    return class_cutoffs(study, config.rules)


def fit_tree_rules(
    study: Study,
    challengers: Sequence[Model],
    config: Config,
    threads: int,
    slopes: Path | None = None,
) -> dict[str, TreeRuleFits]:
    fitted = {
        model.name: fit_rules(study, model, config.rules, seed=config.seed, threads=threads)
        for model in challengers
        if isinstance(model, Forest)
    }
    if slopes:
        pd.concat([fits.slopes for fits in fitted.values()], ignore_index=True).to_parquet(slopes)
    return fitted


def measure_tree_rules(
    study: Study,
    glm: RecordGlm,
    challengers: Sequence[Model],
    tree_rules: Mapping[str, TreeRuleFits],
    cutoffs: Mapping[str, float | None],
    config: Config,
) -> Measured:
    bench = Bench(study, config, tree_rules=tree_rules, cutoffs=cutoffs)
    return measure("tree_rules", [glm, *challengers], bench)


def resample_models(
    study: Study,
    glm: RecordGlm,
    challengers: Sequence[Model],
    config: Config,
    job: str,
    threads: int,
) -> list[HalfSample]:
    return resample(study, glm, challengers, config, job=int(job), threads=threads)
