"""The benchmark: its config, experiments, data, classifiers, jobs and report."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RESULTS = Path("results")
