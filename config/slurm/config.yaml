# A Snakemake profile for Slurm: `dossier run CONFIG --slurm --cores 8`. See docs/cluster.md.
executor: slurm
jobs: 50
# A shared file system can be slow to show a node's new files.
latency-wait: 60
# Most steps take seconds, so the plugin's first wait of 40 s would be most of a run.
slurm-init-seconds-before-status-checks: 5
default-resources:
  runtime: 240
