from modeldossier.config.terms import Shape

SEARCHES = "auto" in (PLAN.config.glm.shapes, PLAN.config.interactions)
TERM_SETTINGS = ["min_level_rows", "interactions", "glm.shapes", "glm.coding"]
TERM_SETTINGS += [f"predictors.*.{key}" for key in Shape.model_fields]
# Otherwise these leave the terms alone, and a change to them should not grow the forest again.
if PLAN.config.glm.is_symmetric or SEARCHES:
    TERM_SETTINGS += ["glm.penalty", "glm.unpenalized", "glm.limits"]
if SEARCHES:
    TERM_SETTINGS += ["glm.alpha", "seed"]
# With no hold-out, the fit of the GLM makes the terms again in each fold.
FOLD_SETTINGS = [] if PLAN.config.split.test_fraction else TERM_SETTINGS


rule group_predictors:
    """Find the predictors that carry the same information."""
    input:
        **made("screened"),
        settings=settings("correlation"),
    output:
        **made("correlation"),
    log:
        "logs/group_predictors.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Scaling on the training rows"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule choose_terms:
    """Make the GLM's terms as the config gives them, and choose any shapes and interactions that it leaves open."""
    input:
        **made("split", "screened"),
        settings=settings(*TERM_SETTINGS),
    output:
        **made("terms"),
    log:
        "logs/choose_terms.log",
    threads: workflow.cores if SEARCHES else 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Choosing shapes and interactions" if SEARCHES else "Scaling on the training rows"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)


rule scale_terms:
    """Learn each term's mean and SD on the training rows."""
    input:
        **made("split", "screened", "correlation", "terms"),
        settings=settings("groups", "privacy", "final_fit", "min_level_rows", "seed"),
    output:
        **made("study"),
    log:
        "logs/scale_terms.log",
    threads: 1
    resources:
        mem_mb=MEMORY_MB,
    message:
        "Scaling on the training rows"
    run:
        run_step(PLAN, rule, input, output, wildcards, threads, log)
