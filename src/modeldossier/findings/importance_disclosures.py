"""Disclosures on the importance measures and the verdicts."""

from collections.abc import Iterator

import numpy as np

from modeldossier.disclosure import Disclosure
from modeldossier.findings.credit import Credit, not_chosen
from modeldossier.findings.disagreements import impurity_bias
from modeldossier.findings.judgement import Judgement
from modeldossier.findings.ranked import SHUFFLED, Ranked
from modeldossier.findings.verdicts import shapes_named, stated_glm
from modeldossier.importance.impurity import CorrectedImpurity, Impurity
from modeldossier.study.study import Study
from modeldossier.wording import listed, percent


def verdict_disclosures(credit: Credit, ranked: Ranked, held: str) -> Iterator[Disclosure]:
    """Verdicts come from the training rows, and the test rows can contradict them."""
    ranking = ranked.single[SHUFFLED]
    assert ranking.estimate is not None
    # Three standard errors, because there is one such comparison for each predictor.
    harmful = credit.supported & (ranking.values < -3 * ranking.estimate.se)
    if names := tuple(ranking.names[j] for j in np.flatnonzero(harmful).tolist()):
        text = (
            f"The training rows support {listed(names)}, but on the {held} rows the GLM predicts "
            "better with those values shuffled. The relation may have changed."
        )
        yield Disclosure("reversed_on_test", "importance", "serious", text, names)
    if credit.too_little:
        text = f"There is too little data for a confident verdict: {credit.too_little}."
        yield Disclosure("too_little_data", "data", "serious", text)


def shape_disclosures(study: Study, judgement: Judgement) -> Iterator[Disclosure]:
    """What the GLM's tests allowed for, and which predictors stand in for it."""
    own_value, credit = judgement.own_value, judgement.credit
    if np.isnan(own_value.line).all():
        text = (
            "The GLM's tests could not be made, because a fit without a penalty did not converge."
        )
        yield Disclosure("tests_not_made", "importance", "serious", text)
    if shapes := [
        piece for piece in not_chosen(study, own_value.allowed_for) if piece.kind != "line"
    ]:
        text = (
            "The verdicts' tests allow for these shapes, which the GLM lacks: "
            f"{shapes_named(study, shapes)}. Some may have been picked by chance."
        )
        yield Disclosure("shapes_allowed_for", "importance", "note", text)
    for j in np.flatnonzero(~credit.supported).tolist():
        if pieces := credit.stands_in[j]:
            name = study.names[j]
            text = (
                f"{name} helps {stated_glm(study)} by standing in for "
                f"{shapes_named(study, pieces)}. With that allowed for, it is not shown to add "
                "anything, so its place in a ranking does not justify its use."
            )
            yield Disclosure("stands_in", "importance", "serious", text, (name,))


def cardinality_disclosures(study: Study, ranked: Ranked, model: str) -> Iterator[Disclosure]:
    distinct = ranked.measured.distinct[model]
    if (CorrectedImpurity.name, model) not in ranked.single and distinct.max() > 2 * distinct.min():
        text = (
            f"Predictors take from {distinct.min():,} to {distinct.max():,} distinct values. Plain "
            "impurity favours those with more, even where they are noise."
        )
        yield Disclosure("cardinality", "importance", "caution", text)
    if len(inflated := np.flatnonzero(impurity_bias(ranked, model) > 0)):
        plain = ranked.single[Impurity.name, model].values
        inflated = inflated[np.argsort(-plain[inflated], kind="stable")]
        shown = [
            f"{study.names[j]} ({distinct[j]:,} values, {percent(plain[j])})" for j in inflated
        ]
        text = (
            f"Plain impurity is inflated for {listed(shown, 5)}. Each has many split points, and "
            "under half of its share remains in corrected impurity."
        )
        names = tuple(study.names[j] for j in inflated[:50])
        yield Disclosure("impurity_inflated", "importance", "caution", text, names)


def sampling_disclosures(study: Study, shuffled: int, evidence: int | None) -> Iterator[Disclosure]:
    """The numbers are of the test rows that were shuffled, and of the rows behind any verdicts."""
    if shuffled < len(study.test):
        text = (
            f"Permutation importance uses a random {shuffled:,} of the {len(study.test):,} "
            f"{study.held} rows."
        )
        yield Disclosure("permutation_rows", "importance", "note", text)
    if evidence and evidence < len(study.train):
        text = (
            "Resampling, drop-column importance, corrected impurity and the forest's test use a "
            f"random {evidence:,} of the {len(study.train):,} training rows, so the rank ranges "
            "are wider than all rows would make them. The GLM's tests use every training row."
        )
        yield Disclosure("evidence_rows", "importance", "note", text)


def omission_disclosures(ranked: Ranked) -> Iterator[Disclosure]:
    # A model with no ranking at all has a disclosure of its own, which names it.
    ranked_models = {model for _, model in ranked.single}
    rankings = (r for r in ranked.measured.rankings if r.key[1] in ranked_models)
    omitted = {(r.measure.title, r.reason): None for r in rankings if r.reason}
    for title, reason in omitted:
        yield Disclosure(
            "not_computed", "importance", "note", f"{title} was not computed: {reason}."
        )
