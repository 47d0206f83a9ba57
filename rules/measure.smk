rule evaluate_models:
    """Measure how well each model predicts the test rows."""
    input:
        **made("study", "glm", "challengers"),
        settings=settings("subject", "permutation.max_rows", "seed"),
    output:
        **made("evaluation"),
    log:
        "logs/evaluate_models.log",
    threads: workflow.cores
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Measuring importance"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule measure_fits:
    """Read the measures that the fits already hold: coefficients, selection and order of entry."""
    input:
        **made("study", "glm", "challengers"),
        **under_full_evidence("halves"),
        settings=settings("evidence", "permutation", "stability.max_rows", "seed"),
    output:
        **made("from_fits"),
    log:
        "logs/measure_fits.log",
    threads: workflow.cores
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Measuring importance"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule measure_impurity:
    """Add up what each predictor's splits gained, in each tree's own rows and out of bag."""
    input:
        **made("study", "glm", "challengers"),
        settings=settings("evidence", "stability.max_rows", "seed"),
    output:
        **made("impurity"),
    log:
        "logs/measure_impurity.log",
    threads: workflow.cores
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Measuring importance"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule measure_permutation:
    """Shuffle each predictor, and each group, in the test rows."""
    input:
        **made("study", "glm", "challengers"),
        settings=settings("evidence", "permutation", "seed"),
    output:
        **made("permutation"),
    log:
        "logs/measure_permutation.log",
    threads: workflow.cores
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Measuring importance"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule measure_conditional:
    """Shuffle each predictor among rows that are alike in the others."""
    input:
        **made("study", "glm", "challengers"),
        settings=settings("evidence", "permutation", "stability.max_rows", "seed"),
    output:
        **made("conditional"),
    log:
        "logs/measure_conditional.log",
    threads: workflow.cores
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Measuring importance"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule measure_drop_column:
    """Refit the GLM without each predictor, and predict the held-out folds."""
    input:
        **made("study", "glm", "challengers"),
        settings=settings("evidence", "stability.max_rows", "seed"),
    output:
        **made("drop_column"),
    log:
        "logs/measure_drop_column.log",
    threads: workflow.cores
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Measuring importance"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule measure_shap:
    """Share each prediction out among the predictors."""
    input:
        **made("study", "glm", "challengers"),
        settings=settings(
            "evidence", "permutation.max_rows", "forest.shap", "models.*.fitted_on", "seed"
        ),
    output:
        **made("shap"),
    log:
        "logs/measure_shap.log",
    threads: workflow.cores
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Measuring importance"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)
