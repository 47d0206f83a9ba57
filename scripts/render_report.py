import json
from pathlib import Path

from modeldossier.workflow.job import job
from modeldossier.report.render import write_report
from modeldossier.tables import read_tables

with job(snakemake) as config:
    write_report(
        read_tables(Path(snakemake.input.tables)),
        json.loads(Path(snakemake.input.provenance).read_bytes()),
        config.report,
        Path(snakemake.output.report),
        threads=snakemake.threads,
    )
