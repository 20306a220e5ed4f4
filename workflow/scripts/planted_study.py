"""Take the planted topic words of test texts as Table 4's marked words."""

from causalconcept.measures.rationales import Rationale
from workflow.data.splits import read_split
from workflow.data.studies import write_study
from workflow.jobs.job import running

with running() as job:
    rows = read_split(job.input.data, "test", job.settings["texts"])
    pairs = zip(rows["text"], rows["topic_positions"], strict=True)
    planted = [Rationale(text, [positions.tolist()]) for text, positions in pairs]
    job.values = write_study(planted, job.output.study)
