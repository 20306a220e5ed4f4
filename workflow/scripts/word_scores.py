"""Score the word scores of `explain` and of its rivals, on each classifier of reviews."""

from causalconcept.errors import InputError
from workflow.data.studies import read_study
from workflow.jobs.job import running
from workflow.leaderboard.running import stored_tasks
from workflow.leaderboard.word_scores import score_words

with running() as job:
    reviews = read_study(job.input.study)
    for seed, task in stored_tasks(job):
        try:
            job.values[str(seed)] = score_words(task, reviews, seed)
        except InputError as error:
            print(f"The classifier with seed {seed} is left out: {error}", flush=True)
