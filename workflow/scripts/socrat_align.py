"""Score SOCRAT's weights, and its baselines', against gold links."""

from workflow.job import running
from workflow.socrat.aligning import Aligning
from workflow.socrat.bench import Bench

with running() as job:
    aligning, counts = Aligning(Bench(job)), job.settings["counts"]
    for name in job.settings["perturbers"]:
        if name == "baselines":
            job.values |= aligning.baselines()
        else:
            repetitions = job.settings["repetitions"]
            job.values[name] = {
                count: aligning.socrat(name, count, repetitions) for count in counts
            }
