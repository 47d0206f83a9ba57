rule back_transform:
    """Turn every variant's coefficients back into original units, and into effects."""
    input:
        **made("study", "glm", "published"),
        **under_full_evidence("unpenalized"),
    output:
        **made("coefficients"),
    log:
        "logs/back_transform.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Fitting the GLM"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule describe_glm:
    """State the back-transformed GLM and its contract as plain data, for model.json."""
    input:
        **made("table", "study", "published", "own_models"),
        settings=settings(
            "subject",
            "target",
            "blank_target",
            "id",
            "weights",
            "exposure",
            "table",
            "glm",
            "scorecard",
            *SPECIFICATION,
        ),
    output:
        **made("model_file"),
    log:
        "logs/describe_glm.log",
    priority: CONTRACT_FIRST
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Fitting the GLM"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)
