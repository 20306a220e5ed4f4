"""The job that writes the questionnaire: the first test texts, each with BERT's prediction."""

from pathlib import Path

from causalconcept.activations import Activations
from workflow.data.questionnaire import write_questionnaire
from workflow.data.splits import read_split
from workflow.jobs.job import Job


def write_form(job: Job) -> None:
    test = Activations.load(Path(job.input.activations, "test")).first(job.settings["texts"])
    predictions = [job.settings["labels"][label] for label in test.probabilities.argmax(1)]
    texts = read_split(job.input.data, "test", len(test))["text"].tolist()
    write_questionnaire(texts, predictions, job.output.form)
