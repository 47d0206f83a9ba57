rule load_own_models:
    """Open the user's own models. It goes first, so that a misfit stops the run before any fit."""
    input:
        **made("table", "study"),
        settings=settings(
            "models",
            "target",
            "exposure",
            "offset",
            "table.missing",
            "predictors.*.missing",
            "split",
        ),
    output:
        **made("own_models"),
    log:
        "logs/load_own_models.log",
    priority: 101
    threads: workflow.cores
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Checking your own models" if CONFIG.models else "Scaling on the training rows"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule fit_unstandardized:
    """Cross-validate and fit glmnet with each term in its own unit: the variant `raw`."""
    input:
        **made("study"),
        settings=settings("glm"),
    output:
        **made("raw"),
    log:
        "logs/fit_unstandardized.log",
    priority: CONTRACT_FIRST
    threads: workflow.cores
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Fitting the GLM"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule fit_standardized:
    """The same, standardized inside glmnet (`internal`) and beforehand (`prescaled`, the model of record)."""
    input:
        **made("study", "raw"),
        settings=settings("glm", *FOLD_SETTINGS),
    output:
        **made("glm"),
    log:
        "logs/fit_standardized.log",
    priority: CONTRACT_FIRST
    threads: workflow.cores
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Fitting the GLM"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule fit_final:
    """Settle which fit is published: the one that is tested, or with `final_fit` a refit on all rows."""
    input:
        **made("study", "glm"),
        settings=settings("final_fit"),
    output:
        **made("published"),
    log:
        "logs/fit_final.log",
    priority: CONTRACT_FIRST
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Fitting the GLM"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule fit_unpenalized:
    """Fit by maximum likelihood, for standard errors, or find out why that is impossible."""
    input:
        **made("study"),
        settings=settings("final_fit"),
    output:
        **made("unpenalized"),
    log:
        "logs/fit_unpenalized.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Fitting the GLM"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule fit_challengers:
    """Grow the random forest, and make any other model that is set beside the GLM."""
    input:
        **made("study", "own_models"),
        settings=settings("forest", "seed"),
    output:
        **made("challengers"),
    log:
        "logs/fit_challengers.log",
    threads: workflow.cores
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Growing the forest"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)
