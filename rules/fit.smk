rule fit_unstandardized:
    """Cross-validate and fit glmnet with each term in its own unit: the variant `raw`."""
    input:
        **made("study"),
        settings=settings("glm"),
    output:
        **made("raw"),
    log:
        "logs/fit_unstandardized.log",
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
        **made("study"),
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
