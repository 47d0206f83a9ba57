import json
from pathlib import Path

from modeldossier.workflow.job import job
from modeldossier.report.render import write_report
from modeldossier.tables import read_tables

with job(snakemake) as config:
    tables, refresh = read_tables(Path(snakemake.input.tables)), None
    if folder := snakemake.input.get("refresh"):
        tables |= read_tables(Path(folder, "tables"))
        refresh = json.loads(Path(folder, "refresh.json").read_bytes())
    write_report(
        tables,
        json.loads(Path(snakemake.input.provenance).read_bytes()),
        config.report,
        Path(snakemake.output.report),
        refresh=refresh,
        threads=snakemake.threads,
    )
