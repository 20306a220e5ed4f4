"""Score SOCRAT's weights, and its baselines', against gold links."""

from workflow.jobs.job import running
from workflow.socrat.aligning import Aligning
from workflow.socrat.black_box import BlackBox

with running() as job:
    aligning, counts = Aligning(BlackBox(job)), job.settings["counts"]
    for name in job.settings["perturbers"]:
        if name == "baselines":
            job.values |= aligning.baselines()
        else:
            repetitions = job.settings["repetitions"]
            job.values[name] = {
                count: aligning.socrat(name, count, repetitions) for count in counts
            }
