"""Add up the trials for each target."""

import pandas as pd

from causalconcept.writing.files import write_text
from workflow.estimating.summary import report
from workflow.jobs.job import running
from workflow.jobs.records import read_record

with running() as job:
    trials = list(map(read_record, job.input.trials))
    needs = {name: own for trial in trials for name, own in trial["values"].items()}
    jobs = pd.DataFrame.from_dict(needs, orient="index").rename_axis("job")
    write_text(job.settings["csv"], jobs.to_csv())
    text = report(jobs, job.settings["targets"], trials[0]["hardware"], job.settings["cores"])
    minutes = sum(trial["processor_seconds"] for trial in trials) / 60
    write_text(
        job.settings["text"], f"{text}\n\nThe trials took {minutes:.1f} processor minutes.\n"
    )
