rule cut_predictors:
    """Cut each predictor's values into the cells that every table of totals is made of."""
    input:
        **made("study", "model_file"),
    output:
        **made("cuts"),
    log:
        "logs/cut_predictors.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Drawing conclusions"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule tabulate_rates:
    """Write the published model as a rating table, with intervals, exposure and events."""
    input:
        **made("study", "published", "model_file", "cuts"),
        settings=settings("glm.shapes", "interactions"),
    output:
        **made("rates"),
    log:
        "logs/tabulate_rates.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Drawing conclusions"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule diagnose_subject:
    """Set the subject against the outcome: by predictor, by residual and by period."""
    input:
        **made("table", "study", "glm", "own_models", "evaluation", "cuts"),
        settings=settings("subject", "split.time"),
    output:
        **made("diagnostics"),
    log:
        "logs/diagnose_subject.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Drawing conclusions"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)
