rule validate_models:
    """Check the risks' calibration and net benefit, describe the cohort, and apply the models to external tables."""
    input:
        **made("table", "study", "glm", "published", "challengers", "model_file", "evaluation"),
        **under_full_evidence("unpenalized"),
        # An external table is read under nearly every setting that the development table is.
        settings=settings(
            *(
                key
                for key in type(CONFIG).model_fields
                if key not in ("report", "refresh", "name", "out")
            ),
            "report.clinical",
        ),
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
