"""Train or fetch a black box, or a perturbation model."""

from causalconcept.writing.files import atomic
from workflow.classifiers.loading import hardware_of
from workflow.jobs.checkpointing import checkpoint_of
from workflow.jobs.job import running
from workflow.socrat.training import make

with running() as job, atomic(job.output.model) as draft:
    draft.mkdir()
    device = hardware_of(job).device
    job.values = make(job.settings, job.input.get("data"), draft, device, checkpoint_of(job))
