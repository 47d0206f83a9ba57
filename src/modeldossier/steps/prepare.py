"""From a file to a study: read, split, screen, group and scale."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from modeldossier.config.schema import Config
from modeldossier.families.family import Family
from modeldossier.reading.read import read_table
from modeldossier.reading.table import Table
from modeldossier.sample import Sample
from modeldossier.seeds import stream
from modeldossier.study.choice import Blocks, Choice
from modeldossier.study.correlation import Correlation, find_correlation, named_groups
from modeldossier.study.outer_folds import draw_outer_folds
from modeldossier.study.predictors import Screened, choose_predictors
from modeldossier.study.split import Split, split_table
from modeldossier.study.study import Study
from modeldossier.terms.block import Block
from modeldossier.terms.catalogue import Plain, choose_blocks
from modeldossier.terms.coding import Coding, scale
from modeldossier.terms.refusals import check_shapes


def read_data(config: Config) -> Table:
    assert isinstance(config.data, Path), "a query is read from its snapshot"
    return read_table(config.data, config.table, **config.column_roles())


def split_rows(table: Table, config: Config) -> Split:
    return split_table(table, config)


def screen_columns(table: Table, split: Split, config: Config) -> Screened:
    return choose_predictors(table, split, config)


def group_predictors(screened: Screened, config: Config) -> Correlation:
    plain = scale(screened.blocks, screened.train)
    return find_correlation(screened.train, plain, config.correlation.threshold)


def choose_terms(split: Split, screened: Screened, config: Config, threads: int) -> Blocks | Choice:
    check_shapes(screened.blocks, (screened.train, screened.test), config)
    train, units = screened.train, split.units_of(screened.train)
    return terms_from(split.family, screened.blocks, train, units, split.folds, config, threads)


def terms_from(
    family: Family,
    plain: Sequence[Plain],
    train: Sample,
    units: np.ndarray,
    folds: np.ndarray,
    config: Config,
    threads: int = 1,
) -> Blocks | Choice:
    # No edge or knot may be one unit's value, and a cluster can be a block of time.
    by_unit = replace(train, cluster=units)
    stated = choose_blocks(plain, by_unit, config)
    if "auto" not in (config.glm.shapes, config.interactions):
        return stated
    from modeldossier.models.glm.search.candidates import Candidates
    from modeldossier.models.glm.search.stages import search

    candidates = Candidates.of(stated, plain, by_unit, config)
    return search(family, candidates, by_unit, folds, stream(config.seed, "search"), threads)


def coded(terms: Blocks | Choice, train: Sample) -> tuple[Coding[Block], Choice | None]:
    if isinstance(terms, Choice):
        return scale(terms.blocks, train), terms
    return scale(terms, train), None


def scale_terms(
    split: Split,
    screened: Screened,
    correlation: Correlation,
    terms: Blocks | Choice,
    config: Config,
) -> Study:
    train, plain = screened.train, scale(screened.blocks, screened.train)
    coding, choice = coded(terms, train)
    study = Study(
        family=split.family,
        classes=split.classes,
        train=train,
        test=screened.test,
        folds=split.folds,
        plain=plain,
        coding=coding,
        choice=choice,
        correlation=correlation,
        named_groups=named_groups(config, plain.names, correlation),
        subgroups=split.subgroups,
        columns=split.columns,
        table_rows=split.table_rows,
        split=split.how,
        weight_unit=split.weight_unit,
        dependence=split.dependence,
        units=split.units,
        selected=split.selected,
        draws=split.draws,
        min_level_rows=config.min_level_rows,
        disclosures=(*split.disclosures, *screened.disclosures),
        every_total=config.privacy.every_total,
        is_refitted=config.final_fit == "all_rows",
    )
    if split.is_test.any():
        return study
    # A search for shapes, or a path by Newton's method, costs many times what glmnet's fit does.
    is_costly = choice is not None or split.family.glmnet_routine is None
    folds = draw_outer_folds(train, config.seed, is_costly=is_costly)
    return replace(study, test=train, outer_folds=folds)
