"""Calling Snakemake as a user does."""

import os
import re
import subprocess
import sys

from workflow import ROOT


def snakemake(folder, *arguments, succeeds=True, through=(), cores="8", environment=None):
    command = [*through, sys.executable, "-m", "snakemake", "--cores", cores, *arguments]
    if not (folder / "Snakefile").exists():
        command += ["--snakefile", ROOT / "Snakefile"]
    # With no caches and the hub switched off, nothing can come from outside.
    offline = {"HF_HOME": str(folder / "no_cache"), "HF_HUB_OFFLINE": "1"}
    environment = {**os.environ, **offline, **(environment or {})}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    output = done.stdout + done.stderr
    assert (done.returncode == 0) == succeeds, output
    return output


def planned_jobs(output):
    """How many jobs of each rule Snakemake printed that it would run."""
    jobs = re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE)
    assert jobs, output
    return {name: int(count) for name, count in jobs}


def dry_run(folder, *arguments, **options):
    return planned_jobs(snakemake(folder, "--dry-run", *arguments, **options))
