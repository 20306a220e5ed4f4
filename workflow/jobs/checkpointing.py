"""Where a job keeps the checkpoint of its training."""

import hashlib
import json
import os
from pathlib import Path

from causalconcept.runtime.checkpoints import Checkpoint
from workflow.jobs.job import FINGERPRINT, Job

SECONDS_VARIABLE = "CAUSALCONCEPT_CHECKPOINT_SECONDS"
SECONDS = 120


def checkpoint_of(job: Job, attempt: str = "") -> Checkpoint:
    """Named by the job's settings, rows and code, so that no other training can resume from it."""
    files = [Path(data, FINGERPRINT) for data in [job.input.get("data")] if data]
    # Activations that were made again may be those of other weights.
    made = [Path(path).stat().st_mtime_ns for path in [job.input.get("activations")] if path]
    told = json.dumps([job.settings, job.code, attempt, made], sort_keys=True).encode()
    name = hashlib.sha256(b"".join([told, *map(Path.read_bytes, files)])).hexdigest()[:16]
    seconds = float(os.environ.get(SECONDS_VARIABLE, SECONDS))
    return Checkpoint(job.scratch / f"{name}.safetensors", seconds)
