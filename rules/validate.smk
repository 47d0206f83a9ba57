# An external table is read under nearly every setting that the development table is.
READ_UNDER = [
    key for key in type(CONFIG).model_fields if key not in ("report", "refresh", "name", "out")
]


rule read_externals:
    """Hold each external table to the GLM's contract, so that a misfit stops the run before the longer fits."""
    input:
        **made("table", "study", "model_file", "own_models"),
        settings=settings(*READ_UNDER),
    output:
        **made("externals"),
    log:
        "logs/read_externals.log",
    priority: 101
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Reading the external tables"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule validate_models:
    """Check the risks' calibration and net benefit, describe the cohort, and apply the models to external tables."""
    input:
        **made("table", "study", "glm", "published", "challengers", "evaluation"),
        **if_asked("externals", "decisions"),
        **under_full_evidence("unpenalized"),
        settings=settings(*READ_UNDER, "report.clinical"),
    output:
        **made("validation"),
    log:
        "logs/validate_models.log",
    threads: workflow.cores
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Drawing conclusions"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)
