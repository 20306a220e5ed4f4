"""The jobs that search, score and audit on a task."""

from causalconcept.concepts.gates import Gates
from workflow.config.fields import Json
from workflow.jobs.job import Job
from workflow.jobs.records import read_record
from workflow.leaderboard.corruption import corrupted
from workflow.leaderboard.search import choose, default_trial, trials
from workflow.leaderboard.trials import fit_concepts, method_class, run_trial, score_concepts
from workflow.tasks.stored import stored_tasks


def search(job: Job) -> None:
    """Try one method's settings and layers on a development task."""
    method = job.settings["method"]
    alternatives = method["search"] or method_class(method).leaderboard_search
    for seed, task in stored_tasks(job):
        job.values["trials"] = [
            run_trial(job.settings, trial, task, seed)
            for trial in trials(method, alternatives, job.settings)
        ]


def score(job: Job) -> None:
    """Run one method on a test task, with its defaults and with what its search chose."""
    default, chosen = default_trial(job.settings["method"], job.settings), _chosen(job)
    for seed, task in stored_tasks(job):
        found = run_trial(job.settings, default, task, seed)
        searched = found if chosen == default else run_trial(job.settings, chosen, task, seed)
        job.values[str(seed)] = {"default": found, "searched": searched}


def audit(job: Job) -> None:
    """Score the oracle on a test task, intact and corrupted, with what its search chose."""
    settings, trial = job.settings, _chosen(job)
    for seed, task in stored_tasks(job):
        oracle = fit_concepts(settings, trial, task, seed)[trial["layer"]]
        assert isinstance(oracle, Gates)
        versions = corrupted(oracle, task.at(trial["layer"]).fit, trial["n_concepts"], seed)
        job.values[str(seed)] = [
            {
                "spoiling": corruption,
                "level": level,
                "score": score_concepts({trial["layer"]: concepts}, settings, task, seed).value,
            }
            for corruption, level, concepts in (("none", 0, oracle), *versions)
        ]


def _chosen(job: Job) -> Json:
    searches = [read_record(file)["values"] for file in job.input.searches]
    return choose(searches) or default_trial(job.settings["method"], job.settings)
