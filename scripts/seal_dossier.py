import json
from pathlib import Path

from modeldossier.workflow.job import job
from modeldossier.audit.publish import publish
from modeldossier.workflow.plan import read_plan
from modeldossier.workflow.refresh_inputs import keep_hashes

with job(snakemake):
    plan = read_plan(Path.cwd())
    parts = [*map(Path, snakemake.input.parts), *Path(snakemake.input.report).iterdir()]
    if refresh := snakemake.input.get("refresh"):
        parts += Path(refresh).iterdir()
    provenance = json.loads(Path(snakemake.input.provenance).read_bytes())
    keep_hashes(Path(snakemake.input.hashes), plan.private, plan.id)
    publish(parts, plan.config_text, provenance, plan.private.parent)
    Path(snakemake.output[0]).touch()
    plan.remove_other_work()
