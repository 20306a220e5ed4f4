"""One script for each Snakemake rule."""
