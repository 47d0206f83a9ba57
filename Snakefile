from modeldossier.workflow.job import run_step
from modeldossier.workflow.session import begin_jobs, end_jobs, open_session

# Paths in the rules are relative to OUT/private.
PLAN = open_session(workflow)
CONFIG = PLAN.config
WORK = PLAN.work
MEMORY_MB = PLAN.memory_mb
settings = PLAN.settings_file


include: "rules/products.smk"
include: "rules/read.smk"
include: "rules/split.smk"
include: "rules/scale.smk"
include: "rules/fit.smk"
include: "rules/back_transform.smk"
include: "rules/measure.smk"
include: "rules/measure_tree_rules.smk"
include: "rules/judge.smk"
include: "rules/tabulate.smk"
include: "rules/challenge.smk"
include: "rules/validate.smk"
include: "rules/compare.smk"
include: "rules/disclose.smk"
include: "rules/check.smk"
include: "rules/refresh.smk"
include: "rules/render.smk"
include: "rules/seal.smk"


rule all:
    default_target: True
    input:
        rules.seal_dossier.output,


onstart:
    begin_jobs(workflow, PLAN)


onsuccess:
    end_jobs(PLAN, failed=False)


onerror:
    end_jobs(PLAN, failed=True)
