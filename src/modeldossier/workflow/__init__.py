"""What stands between the package and Snakemake: planning a run, starting it, and its jobs."""
