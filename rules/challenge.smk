rule challenge_models:
    """Test what each of the user's own models misses, and what it relies on without support."""
    input:
        **made("study", "own_models", "cuts"),
        settings=settings("subject"),
    output:
        **made("challenged"),
    log:
        "logs/challenge_models.log",
    threads: workflow.cores
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Drawing conclusions"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)
