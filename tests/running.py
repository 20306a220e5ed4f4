"""Calling Snakemake as a user does."""

import os
import subprocess
import sys

from workflow import ROOT


def snakemake(folder, *arguments, succeeds=True, through=()):
    command = [*through, sys.executable, "-m", "snakemake", "--cores", "8", *arguments]
    if not (folder / "Snakefile").exists():
        command += ["--snakefile", ROOT / "Snakefile"]
    # With no caches and the hub switched off, nothing can come from outside.
    environment = {**os.environ, "HF_HOME": str(folder / "no_cache"), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    output = done.stdout + done.stderr
    assert (done.returncode == 0) == succeeds, output
    return output
