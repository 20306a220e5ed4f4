"""Read people's answers to the questionnaire."""

from workflow.data.questionnaire import read_answers
from workflow.data.splits import read_split
from workflow.data.studies import write_study
from workflow.jobs.job import running

with running() as job:
    texts = read_split(job.input.data, "test", job.settings["texts"])["text"].tolist()
    job.values = write_study(read_answers(job.input.answers, texts), job.output.study)
