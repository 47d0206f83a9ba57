rule segment_rows:
    """Find each row's grade and groups. It goes first, so that a slip stops the run before any fit."""
    input:
        **made("table", "split"),
        settings=settings("decision", "fairness", "predictors", "target"),
    output:
        **made("segments"),
    log:
        "logs/segment_rows.log",
    priority: 101
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Reading and splitting the table"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule weigh_replacement:
    """Set each model against the current one: double lift, and whose prediction would change."""
    input:
        **made("study", "own_models", "evaluation", "ranked", "cuts"),
        settings=settings("comparison"),
    output:
        **made("replacement"),
    log:
        "logs/weigh_replacement.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Drawing conclusions"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule assess_decisions:
    """Apply the cut-offs to each model, and back-test each grade."""
    input:
        **made("study", "own_models", "evaluation", "segments"),
        settings=settings("decision"),
    output:
        **made("decisions"),
    log:
        "logs/assess_decisions.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Drawing conclusions"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule assess_fairness:
    """Compare the groups, and find the predictors that stand in for them."""
    input:
        **made("study", "glm", "challengers", "evaluation", "segments", "cuts"),
        settings=settings("fairness", "seed"),
    output:
        **made("fairness"),
    log:
        "logs/assess_fairness.log",
    threads: workflow.cores
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Drawing conclusions"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)
