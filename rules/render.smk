rule gather_tables:
    """Put every step's tables together, and withhold the figures that would reveal an outlier."""
    input:
        **made(
            "study",
            "description",
            "coefficients",
            "evaluation",
            "ranked",
            "findings",
            "rates",
            "diagnostics",
            "challenged",
            "validation",
            "disclosures",
            "checks",
            "bins",
        ),
        **under_full_evidence("curves"),
        **if_asked("replacement", "decisions", "fairness"),
    output:
        **made("tables"),
    log:
        "logs/gather_tables.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Drawing conclusions"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule write_results:
    """Write tables/, model.json and refit.R."""
    input:
        **made("tables", "model_file", "glm"),
    output:
        results=directory(f"{WORK}/results"),
    log:
        "logs/write_results.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Drawing conclusions"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule render_report:
    """Fill the Quarto document from the tables, and write each format, the figures and the workbook."""
    input:
        **made("evaluation"),
        **REFRESH,
        results=f"{WORK}/results",
        provenance=PLAN.provenance_file,
        settings=settings("report"),
    output:
        report=directory(f"{WORK}/report"),
    log:
        "logs/render_report.log",
    threads: min(workflow.cores, 3)
    resources:
        mem_mb=2000,
    message:
        "Writing the report"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)
