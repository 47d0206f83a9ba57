rule resample_models:
    """Refit the models on one job's share of the half-samples."""
    input:
        **made("study", "glm", "challengers"),
        settings=settings("stability", "seed"),
    output:
        halves=f"{WORK}/halves/{{job}}.pkl",
    log:
        "logs/resample_models_{job}.log",
    threads: workflow.cores
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Refitting on half-samples"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule vary_choices:
    """Refit the GLM under other references, scaling and penalties."""
    input:
        **made("study", "glm"),
    output:
        **made("refits"),
    log:
        "logs/vary_choices.log",
    threads: workflow.cores
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Refitting under other choices"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule rank_predictors:
    """Set all the rankings side by side, with a range for each rank that was resampled."""
    input:
        **made("study", "evaluation", "from_fits", "impurity", "permutation"),
        **under_full_evidence("conditional", "drop_column", "shap", "from_tree_rules", "halves"),
        settings=settings("seed"),
    output:
        **made("ranked"),
    log:
        "logs/rank_predictors.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Drawing conclusions"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule assess_own_value:
    """Test each predictor on every training row, given curves and interactions in the others."""
    input:
        **made("study", "glm"),
        settings=settings("seed"),
    output:
        **made("own_value"),
    log:
        "logs/assess_own_value.log",
    threads: workflow.cores
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Testing what each predictor adds"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule judge_predictors:
    """Give each predictor a verdict, and find the cause of each large gap between rankings."""
    input:
        **made("study", "glm", "ranked", "own_value", "halves"),
    output:
        **made("judgement"),
    log:
        "logs/judge_predictors.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Drawing conclusions"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule trace_curves:
    """Trace each model's mean prediction across the values of the leading predictors."""
    input:
        **made("study", "glm", "challengers", "ranked"),
        settings=settings("seed"),
    output:
        **made("curves"),
    log:
        "logs/trace_curves.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Drawing conclusions"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule state_findings:
    """Write the sentences that open the report, and the facts of the run."""
    input:
        **made("study", "glm", "challengers", "evaluation", "ranked", "challenged"),
        **under_full_evidence("unpenalized", "judgement", "refits"),
        settings=settings(
            "target",
            "weights",
            "exposure",
            "split.time",
            "glm",
            "interactions",
            "permutation.repeats",
            "evidence",
            "seed",
            *SPECIFICATION,
        ),
    output:
        **made("findings"),
    log:
        "logs/state_findings.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Drawing conclusions"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)
