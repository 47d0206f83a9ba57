rule split_rows:
    """Hold out the test rows, and deal the rest into folds. All later steps learn from the rest alone."""
    input:
        **made("table"),
        settings=settings(
            "target",
            "family",
            "positive",
            "factors",
            "id",
            "exclude",
            "split",
            "glm.fold_column",
            "blank_target",
            "predictors.*.missing",
            "predictors.*.special",
            "predictors.*.range",
            "tweedie_power",
            "weights",
            "exposure",
            "keep",
            "subgroups",
            "fairness.columns",
            "decision.grades",
            "models.*.column",
            "groups",
            "table.numeric",
            "glm.folds",
            "seed",
            "privacy",
            *SPECIFICATION,
        ),
    output:
        **made("split"),
    log:
        "logs/split_rows.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Reading and splitting the table"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule screen_columns:
    """Leave out IDs, dates and constants, look for leaks, pool rare levels and fill gaps."""
    input:
        **made("table", "split"),
        settings=settings(
            "target",
            "blank_target",
            "weights",
            "exposure",
            "exclude",
            "keep",
            "reference",
            "predictors.*.special",
            "predictors.*.range",
            "min_level_rows",
            "privacy",
            *SPECIFICATION,
        ),
    output:
        **made("screened"),
    log:
        "logs/screen_columns.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Reading and splitting the table"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)
