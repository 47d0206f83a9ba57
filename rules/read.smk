rule read_data:
    """Read the input's snapshot, and give each column its type."""
    input:
        settings=settings(
            "data",
            "table",
            "target",
            "family",
            "positive",
            "trials",
            "follow_up",
            "factors",
            "id",
            "exclude",
            "split",
            "glm.fold_column",
            "predictors.*.missing",
            "predictors.*.order",
            "models.*.fitted_on",
        ),
    output:
        **made("table"),
    log:
        "logs/read_data.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Reading and splitting the table"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)
