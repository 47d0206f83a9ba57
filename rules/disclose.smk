rule describe_data:
    """List the predictors, their correlations and the split."""
    input:
        **made("study"),
        settings=settings("predictors"),
    output:
        **made("description"),
    log:
        "logs/describe_data.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Scaling on the training rows"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule disclose:
    """Say what the results depend on: coding, scaling, correlation, the data and the models."""
    input:
        **made("study", "glm", "published", "challengers", "coefficients", "evaluation", "ranked"),
        **made("challenged"),
        **under_full_evidence("unpenalized", "judgement"),
        settings=settings(
            "exclude",
            "weights",
            "exposure",
            "predictors",
            "glm",
            "interactions",
            "stability.max_rows",
            "seed",
            *SPECIFICATION,
        ),
    output:
        **made("disclosures"),
    log:
        "logs/disclose.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Drawing conclusions"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)
