from modeldossier.workflow.job import job, save
from modeldossier.data.read import read_table
from modeldossier.data.study import prepare_study

with job(snakemake) as config:
    table = read_table(
        config.data,
        config.table,
        text=config.text_columns(),
        ignore=config.exclude,
        time=config.split.time,
    )
    save(prepare_study(table, config), snakemake.output.study)
