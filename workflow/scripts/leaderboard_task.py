"""Build one of the leaderboard's tasks, with a classifier for each seed."""

import pandas as pd

from causalconcept.writing.files import atomic
from workflow.classifiers.loading import hardware_of
from workflow.data.splits import read_split
from workflow.jobs.job import running
from workflow.leaderboard import aspects, factors
from workflow.leaderboard.tasks import build_task


def make_data(seed: int) -> factors.TaskData:
    if task["kind"] == "shortcut":
        corpus = job.input.get("corpus")
        texts: pd.DataFrame = read_split(corpus, "train") if corpus else factors.stand_in(task)
        return factors.shortcut(task, seed, texts)
    if "theme" in task:
        return factors.planted(task, seed)
    if task["kind"] == "shapes":
        return factors.shapes(task, seed)
    return aspects.cebab(task, seed, job.input.reviews)


with running() as job, atomic(job.output.task) as draft:
    task = job.settings
    draft.mkdir()
    try:
        for seed in task["seeds"]:
            data = make_data(seed)
            job.values[str(seed)] = build_task(
                data, task, seed, hardware_of(job), draft / str(seed)
            )
    except factors.UnfitDataError as error:
        job.values = {"left_out": str(error)}
