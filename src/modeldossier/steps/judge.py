"""Set the rankings side by side, and say which conclusions hold."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from modeldossier.config.schema import Config
from modeldossier.evaluation.curves import curves_table
from modeldossier.evaluation.performance import Evaluation
from modeldossier.findings.challenge import Challenged
from modeldossier.findings.challenger_lead import lead_sentence
from modeldossier.findings.headline import headline_of
from modeldossier.findings.judgement import Judgement, judge
from modeldossier.findings.ranked import Ranked, rank
from modeldossier.findings.sensitivity import Refit, other_refits, sensitivity_table
from modeldossier.findings.standing import standings
from modeldossier.findings.study_tables import summary_table
from modeldossier.findings.subject import challenge_sentence
from modeldossier.importance.flexible.testing import OwnValue, assess
from modeldossier.importance.halves import Shares, in_order
from modeldossier.importance.measure import Measured
from modeldossier.importance.permutation import Permutation
from modeldossier.models.glm.record import RecordGlm
from modeldossier.models.glm.unpenalized import Unpenalized
from modeldossier.models.model import Model
from modeldossier.study.study import Study
from modeldossier.tables import Tables

CURVES = 6


def rank_predictors(
    study: Study,
    evaluation: Evaluation,
    from_fits: Measured,
    impurity: Measured,
    permutation: Measured,
    config: Config,
    conditional: Measured | None = None,
    drop_column: Measured | None = None,
    shap: Measured | None = None,
    from_tree_rules: Measured | None = None,
    halves: Shares = (),
) -> Ranked:
    parts = (from_fits, impurity, permutation, conditional, drop_column, shap, from_tree_rules)
    measured = Measured.joined(filter(None, parts))
    return rank(study, measured, evaluation.labels, in_order(halves), config.seed)


def assess_own_value(study: Study, glm: RecordGlm, config: Config, threads: int) -> OwnValue:
    return assess(study, glm, config.seed, threads)


def judge_predictors(
    study: Study, glm: RecordGlm, ranked: Ranked, own_value: OwnValue, halves: Shares
) -> Judgement:
    return judge(study, glm, ranked, own_value, in_order(halves))


def vary_choices(study: Study, glm: RecordGlm, threads: int) -> list[Refit]:
    return other_refits(study, glm, threads)


def trace_curves(
    study: Study, glm: RecordGlm, challengers: Sequence[Model], ranked: Ranked, config: Config
) -> Tables:
    models = [model for model in (glm, *challengers) if model.can_vary]
    names = [model.name for model in models]
    best = np.min([ranked.single[Permutation.name, model].ranks for model in names], axis=0)
    leading = np.argsort(best, kind="stable")[:CURVES].tolist()
    if (subject := {m.name: m for m in models}.get(next(iter(ranked.labels)), glm)).is_own:
        reads = subject.reads(study.names)
        own = [j for j in ranked.leaders if reads[j]][: 2 * CURVES]
        leading = list(dict.fromkeys([*own, *leading]))[: 2 * CURVES]
    return {"curves": curves_table(study, models, leading, seed=config.seed)}


def state_findings(
    study: Study,
    glm: RecordGlm,
    challengers: Sequence[Model],
    evaluation: Evaluation,
    ranked: Ranked,
    challenged: Challenged,
    config: Config,
    unpenalized: Unpenalized | str = "",
    judgement: Judgement | None = None,
    refits: Sequence[Refit] = (),
) -> Tables:
    by_time = bool(config.split.time)
    shown = standings(evaluation, glm, challengers, judgement.credit if judgement else None)
    advice = lead_sentence(study, [glm, *challengers], evaluation, config)
    subject = evaluation.subject_among([glm, *challengers])
    headline = headline_of(
        study,
        evaluation,
        ranked,
        judgement,
        refits,
        shown,
        split_by_time=by_time,
        advice=advice,
        is_review=subject.is_own,
        challenged=challenge_sentence(challenged.tables.get("challenge"), subject),
    )
    tables, facts = {"findings": pd.DataFrame({"text": headline.sentences})}, dict[str, object]()
    if judgement:
        estimated = isinstance(unpenalized, Unpenalized)
        facts["unpenalized"] = "estimated" if estimated else f"not estimable: {unpenalized}"
        facts["resamples"] = judgement.resamples
        tables |= judgement.tables | {"sensitivity": sensitivity_table(refits)}
    facts["ranking_offered"] = "yes" if headline.offers_ranking else "no"
    return tables | {"summary": summary_table(study, challengers, config, **facts)}
