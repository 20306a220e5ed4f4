"""Try one method's settings and layers on a development task."""

from workflow.jobs.job import running
from workflow.leaderboard.running import method_class, run_trial, stored_tasks
from workflow.leaderboard.search import trials

with running() as job:
    method = job.settings["method"]
    alternatives = method["search"] or method_class(method).leaderboard_search
    for seed, task in stored_tasks(job):
        job.values["trials"] = [
            run_trial(job.settings, trial, task, seed)
            for trial in trials(method, alternatives, job.settings)
        ]
