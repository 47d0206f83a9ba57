from modeldossier.workflow.job import job, load, save
from modeldossier.importance.measuring import measure_importance

with job(snakemake) as config:
    models = (load(snakemake.input[name]) for name in ("study", "fits", "forest"))
    importance = measure_importance(*models, config, threads=snakemake.threads)
    save(importance, snakemake.output.importance)
