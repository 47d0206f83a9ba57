from modeldossier.workflow.job import job, load, save
from modeldossier.findings.sensitivity import sensitivity_table

with job(snakemake):
    study, fits = load(snakemake.input.study), load(snakemake.input.fits)
    save(sensitivity_table(study, fits, threads=snakemake.threads), snakemake.output.sensitivity)
