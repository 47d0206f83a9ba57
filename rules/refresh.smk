rule freeze_bins:
    """Count the rows in the bins on which a later refresh will measure drift."""
    input:
        **made("table", "study", "model_file", "own_models"),
        settings=settings("subject", "seed", *SPECIFICATION),
    output:
        **made("bins"),
    log:
        "logs/freeze_bins.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Fitting the GLM"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule hash_rows:
    """Keep what a later refresh needs to recognize these rows."""
    input:
        **made("table", "study"),
        settings=settings("target", "id", "split", "counts", "trials", "follow_up"),
    output:
        **made("hashes"),
    log:
        "logs/hash_rows.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Scaling on the training rows"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule compare_baseline:
    """Judge the table against the baseline's frozen bins and model, and say what the refit changes."""
    input:
        **made("table", "study", "own_models", "hashes"),
        results=f"{WORK}/results",
        # Named by the dossier's id, which covers the earlier dossiers and the whole config.
        provenance=PLAN.provenance_file,
        settings=settings(*type(CONFIG).model_fields),
    output:
        refresh=directory(f"{WORK}/refresh"),
    log:
        "logs/compare_baseline.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Comparing with the baseline"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)
