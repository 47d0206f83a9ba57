"""Every step, and the name of what it makes. The workflow finds a rule's step here, by its name."""

from collections.abc import Callable

from modeldossier.steps.challenge import challenge_models
from modeldossier.steps.compare import (
    assess_decisions,
    assess_fairness,
    segment_rows,
    weigh_replacement,
)
from modeldossier.steps.disclose import check_results, describe_data, disclose
from modeldossier.steps.fit import (
    back_transform,
    describe_glm,
    evaluate_models,
    fit_challengers,
    fit_final,
    fit_standardized,
    fit_unpenalized,
    fit_unstandardized,
)
from modeldossier.steps.judge import (
    assess_own_value,
    judge_predictors,
    rank_predictors,
    state_findings,
    trace_curves,
    vary_choices,
)
from modeldossier.steps.measure import (
    check_rule_classes,
    fit_tree_rules,
    measure_conditional,
    measure_drop_column,
    measure_fits,
    measure_impurity,
    measure_permutation,
    measure_shap,
    measure_tree_rules,
    resample_models,
)
from modeldossier.steps.own import load_own_models
from modeldossier.steps.prepare import (
    choose_terms,
    group_predictors,
    read_data,
    scale_terms,
    screen_columns,
    split_rows,
)
from modeldossier.steps.publish import (
    compare_baseline,
    freeze_bins,
    gather_tables,
    hash_rows,
    render_report,
    seal_dossier,
    write_results,
)
from modeldossier.steps.tabulate import cut_predictors, diagnose_subject, tabulate_rates
from modeldossier.steps.validate import read_externals, validate_models

STEPS: dict[str, Callable[..., object]] = {
    "table": read_data,
    "split": split_rows,
    "screened": screen_columns,
    "correlation": group_predictors,
    "terms": choose_terms,
    "study": scale_terms,
    "own_models": load_own_models,
    "raw": fit_unstandardized,
    "glm": fit_standardized,
    "published": fit_final,
    "unpenalized": fit_unpenalized,
    "challengers": fit_challengers,
    "coefficients": back_transform,
    "model_file": describe_glm,
    "evaluation": evaluate_models,
    "impurity": measure_impurity,
    "permutation": measure_permutation,
    "conditional": measure_conditional,
    "drop_column": measure_drop_column,
    "shap": measure_shap,
    "cutoffs": check_rule_classes,
    "tree_rules": fit_tree_rules,
    "from_tree_rules": measure_tree_rules,
    "halves": resample_models,
    "from_fits": measure_fits,
    "ranked": rank_predictors,
    "own_value": assess_own_value,
    "judgement": judge_predictors,
    "refits": vary_choices,
    "curves": trace_curves,
    "findings": state_findings,
    "cuts": cut_predictors,
    "rates": tabulate_rates,
    "diagnostics": diagnose_subject,
    "challenged": challenge_models,
    "externals": read_externals,
    "validation": validate_models,
    "segments": segment_rows,
    "replacement": weigh_replacement,
    "decisions": assess_decisions,
    "fairness": assess_fairness,
    "description": describe_data,
    "disclosures": disclose,
    "checks": check_results,
    "bins": freeze_bins,
    "hashes": hash_rows,
    "tables": gather_tables,
}
FILE_STEPS = (write_results, compare_baseline, render_report, seal_dossier)
"""These write the dossier's files, and return nothing."""
