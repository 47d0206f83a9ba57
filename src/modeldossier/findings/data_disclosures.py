"""Disclosures on coding, scaling, correlation and the split, each with its figures."""

from collections.abc import Iterator

import numpy as np

from modeldossier.config.schema import Config
from modeldossier.disclosure import Disclosure
from modeldossier.findings.no_hold_out import cross_validation_text
from modeldossier.findings.ranked import RAW, STANDARDIZED, Ranked
from modeldossier.models.glm.record import RecordGlm
from modeldossier.study.study import Study
from modeldossier.wording import counted, figure, listed, percent


def coding_disclosures(study: Study) -> Iterator[Disclosure]:
    coding, samples, missing = study.coding, (study.train, study.apart), []
    for b, block in enumerate(coding.blocks):
        train, test = (coding.columns(b, sample.values) for sample in samples)
        names = tuple(predictor.name for predictor in block.inputs)
        yield from (notes := list(block.describe(train, test)))
        is_shaped = any(term.kind == "shape" for term in block.terms)
        if is_shaped and all(note.code != "term_block" for note in notes):
            text = (
                f"{block.name} enters the GLM as {counted(len(block.terms), 'term')} of the kind "
                f"{block.kind}, so no one coefficient gives the effect of {listed(names)}."
            )
            yield Disclosure("term_block", "coding", "note", text, names)
        counts = [int(np.isnan(columns).any(axis=0).sum()) for columns in (train, test)]
        if any(counts) and block.describe_missing():
            where = f"{counted(counts[0], 'training row')} and {counted(counts[1], 'test row')}"
            if study.is_cross_validated:
                where = counted(counts[0], "row")
            text = f"{block.name} is missing in {where}. These {block.describe_missing()}."
            many = sum(counts) >= sum(map(len, samples)) / 100
            note = Disclosure(
                "missing_values", "coding", "caution" if many else "note", text, names
            )
            missing.append((sum(counts), note))
    yield from (note for _, note in sorted(missing, key=lambda pair: -pair[0]))


def scaling_disclosures(study: Study, glm: RecordGlm, ranked: Ranked) -> Iterator[Disclosure]:
    coding, weighted = study.coding, "weighted " * bool(np.ptp(study.train.weights))
    used = f"applied unchanged to the {study.test.size:,} test rows"
    if study.is_cross_validated:
        used = "learned again in each fold of the cross-validation"
    text = (
        f"Each term's {weighted}mean and SD were learned on the {study.train.size:,} training "
        "rows alone, with divisor n as in glmnet, and "
        f"{used}. Coefficients were then transformed back to original units."
    )
    yield Disclosure("scaling_rows", "scaling", "note", text)
    if indicators := int(coding.is_indicator.sum()):
        if glm.options.scale_indicators:
            how = (
                "scaled like any column, as glmnet does, so a rare level is penalized less per unit"
            )
        else:
            how = "left 0/1, so a rare level is penalized more than glmnet's own scaling would"
        text = (
            f"The GLM has {counted(indicators, 'indicator')}, {how}. "
            "The other choice gives another model."
        )
        yield Disclosure("indicator_scaling", "scaling", "note", text)
        text = (
            "A level's coefficient is a contrast with its reference. Re-expressing it against "
            "another level keeps the predictions. Refitting under another reference does not, "
            "because the penalty acts on the contrasts."
        )
        # With two levels, the other reference only turns the one indicator round.
        if any(block.reference and len(block.terms) > 1 for block in coding.blocks):
            yield Disclosure("reference_dependence", "coding", "note", text)
    raw, standardized = (ranked.single[key].ranks for key in (RAW, STANDARDIZED))
    gap = np.abs(raw - standardized)
    moved = np.argsort(-gap, kind="stable")[: np.count_nonzero(gap)]
    text = "Raw and standardized coefficients put the predictors in the same order."
    if len(moved):
        moves = [f"{study.names[j]} ({raw[j]:.0f} to {standardized[j]:.0f})" for j in moved[:4]]
        text = (
            f"Going from raw to standardized coefficients changes the rank of {len(moved):,} of "
            f"{counted(len(gap), 'predictor')}, most of all {listed(moves)}."
        )
    names = tuple(study.names[j] for j in moved[:50])
    yield Disclosure("rank_changes", "scaling", "caution" if names else "note", text, names)
    unscaled, record = glm.variants["raw"].glm.selected, glm.selected
    if differs := tuple(study.names[j] for j in np.flatnonzero(unscaled != record)):
        text = (
            "Fitted in own units without scaling, glmnet selects "
            f"{counted(int(unscaled.sum()), 'predictor')}, against {record.sum():,} in the "
            f"standardized GLM. They differ on {listed(differs, 6)}."
        )
        yield Disclosure("raw_selection", "scaling", "caution", text, differs[:50])


def amplification(study: Study, first: int, second: int, association: float) -> float:
    """1 / (1 - |r|) for two numbers: how a gap in their correlations with y grows in the fit."""
    if not all(study.plain.blocks[j].has_slope for j in (first, second)):
        return np.nan
    return np.inf if association == 1 else 1 / (1 - association)


def _apart(study: Study, first: int, second: int) -> bool:
    group = study.correlation.group_of(first)
    return group is None or second not in group.members


def correlation_disclosures(study: Study) -> Iterator[Disclosure]:
    found, names, owner = study.correlation, study.names, study.plain.block_of
    for members in found.dependences:
        involved = tuple(names[j] for j in members)
        text = (
            f"Terms of {listed(involved)} are exactly linearly dependent on the training rows, as "
            "with duplicates, totals, or a shared level or missing rows. The data can't say how "
            "to allocate their shared effect, so the allocation is not unique: the penalty or "
            "the solver chose the one shown."
        )
        yield Disclosure("not_unique", "correlation", "caution", text, involved)
    for group in found.groups:
        involved = tuple(names[j] for j in group.members)
        pair = next((pair for pair in found.pairs if {*pair[:2]} <= {*group.members}), None)
        text = f"{listed(involved)} form a correlated group. "
        if pair is None:
            text += (
                "No two are strongly associated alone, but they are once the rest are held fixed. "
            )
        else:
            which = (
                "" if len(involved) == 2 else f", between {names[pair[0]]} and {names[pair[1]]},"
            )
            strength = figure(pair[2], 2 if pair[2] < 0.99 else 4)
            text += f"{'The strongest' if which else 'Their'} association{which} is {strength}"
            if np.isfinite(times := amplification(study, *pair)):
                text += (
                    ", so a small gap in their correlations with the outcome can be amplified "
                    f"{figure(times, 2)} times in their coefficients"
                )
            text += ". "
        text += "Their separate ranks are less certain than the group's."
        yield Disclosure("correlated_group", "correlation", "caution", text, involved)
    apart = [
        f"{names[a]} and {names[b]} ({figure(strength, 2)})"
        for a, b, strength in found.pairs[:1000]
        if _apart(study, a, b)
    ]
    if apart:
        text = (
            "Some associated pairs are not in one group, because their other partners are "
            f"unrelated: {listed(apart, 4)}. Each can still mask the other."
        )
        yield Disclosure("links_between_groups", "correlation", "caution", text)
    if close := [(a, b, r) for a, b, r in found.close_terms if _apart(study, *owner[[a, b]])]:
        labels = [
            ": ".join(filter(None, t))
            for t in zip(*study.plain.term_columns().values(), strict=True)
        ]
        shown = [f"{labels[a]} with {labels[b]} ({figure(r, 2)})" for a, b, r in close]
        text = (
            f"Some single terms nearly coincide, although their predictors form no group: "
            f"{listed(shown, 4)}. Their separate coefficients are poorly determined."
        )
        involved = tuple(dict.fromkeys(names[owner[t]] for pair in close for t in pair[:2]))
        yield Disclosure("close_terms", "correlation", "caution", text, involved[:50])
    if not found.groups:
        text = (
            f"No two predictors reach an association of {found.threshold:g} on the training rows."
        )
        yield Disclosure("no_groups", "correlation", "note", text)
    if not found.joint:
        text = (
            f"With {len(study.plain.terms):,} terms on {len(study.train):,} training rows, linear "
            "dependence among several columns is certain, so only pairs were grouped. Other sets "
            "of predictors may fit as well as the one selected."
        )
        yield Disclosure("wide_table", "correlation", "caution", text)


def split_disclosures(study: Study, config: Config) -> Iterator[Disclosure]:
    train, test = study.train, study.apart
    share = percent(test.size / (train.size + test.size))
    text = (
        f"{study.split} They are {test.size:,} rows, or {share}; {train.size:,} are for training."
    )
    if study.is_cross_validated:
        text = cross_validation_text(study)
    yield Disclosure("split", "data", "note", text)
    old, new = study.units_of(train), study.units_of(test)
    if both := len(np.intersect1d(old, new)):
        text = (
            f"{counted(both, 'group')} have rows on both sides of the "
            "split, so held-out performance describes known groups as well as new ones."
        )
        yield Disclosure("groups_overlap", "data", "caution", text)
    if (folds := int(study.folds.max()) + 1) < config.glm.folds and not config.glm.fold_column:
        text = (
            f"There are too few independent units for {config.glm.folds} folds, so {folds} were "
            "used."
        )
        yield Disclosure("fewer_folds", "model", "caution", text)
    if excluded := config.exclude:
        text = f"The config excludes {counted(len(excluded), 'column')}: {listed(excluded)}."
        yield Disclosure("excluded", "data", "note", text, excluded)
    if config.weights:
        effective = train.weights.sum() ** 2 / (train.weights**2 / train.people).sum()
        text = (
            f"{config.weights} gives relative weights, in every fit, loss and metric. The "
            f"{train.size:,} training rows carry as much information as {effective:,.0f} equal "
            "ones, if they vary alike."
        )
        yield Disclosure("weights", "data", "note", text)
    if config.exposure:
        how = f"The GLM {study.family.exposure_use}"
        total = figure(float(train.exposure @ train.people))
        text = (
            f"{config.exposure} is the exposure, {total} in training. "
            f"{how}, and the forest predicts a rate, weighted by it."
        )
        yield Disclosure("exposure", "data", "note", text)
