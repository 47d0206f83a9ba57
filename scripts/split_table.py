import numpy as np

from modeldossier.workflow.job import job, save
from modeldossier.data.read import read_table
from modeldossier.data.study import prepare_study
from modeldossier.findings.drift_bins import binned_rows
from modeldossier.findings.refresh_hashes import study_hashes

with job(snakemake) as config:
    table = read_table(
        config.data,
        config.table,
        text=config.text_columns(),
        ignore=config.exclude,
        time=config.split.time,
    )
    study = prepare_study(table, config)
    save(study, snakemake.output.study)
    save(binned_rows(table.frame, study.names, config), snakemake.output.binned)
    np.savez(snakemake.output.hashes, **study_hashes(table.frame, study, config)._asdict())
