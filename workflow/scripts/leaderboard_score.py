"""Run one method on a test task, with its default settings and with those that its search chose."""

from workflow.jobs.job import running
from workflow.jobs.records import read_record
from workflow.leaderboard.running import run_trial, stored_tasks
from workflow.leaderboard.search import choose, default_trial

with running() as job:
    default = default_trial(job.settings["method"], job.settings)
    chosen = choose([read_record(file)["values"] for file in job.input.searches]) or default
    for seed, task in stored_tasks(job):
        found = run_trial(job.settings, default, task, seed)
        searched = found if chosen == default else run_trial(job.settings, chosen, task, seed)
        job.values[str(seed)] = {"default": found, "searched": searched}
