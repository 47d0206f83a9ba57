from modeldossier.workflow.job import job, load, save
from modeldossier.findings.resampling import resample

with job(snakemake) as config:
    models = (load(snakemake.input[name]) for name in ("study", "fits", "forest"))
    halves = resample(*models, config, job=int(snakemake.wildcards.job), threads=snakemake.threads)
    save(halves, snakemake.output.halves)
