"""Train or fetch a black box, or a perturbation model."""

from causalconcept.files import atomic
from workflow.classifiers.loading import hardware_of
from workflow.job import running
from workflow.socrat.making import make

with running() as job, atomic(job.output.model) as draft:
    draft.mkdir()
    job.values = make(job.settings, job.input.get("data"), draft, hardware_of(job).device)
