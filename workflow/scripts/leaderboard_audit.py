"""Score the oracle on a test task, whole and spoiled."""

from causalconcept.concepts.gates import Gates
from workflow.jobs.job import running
from workflow.leaderboard.running import fit_concepts, score_concepts, stored_tasks
from workflow.leaderboard.search import default_trial
from workflow.leaderboard.spoiling import spoiled

with running() as job:
    settings = job.settings
    trial = default_trial(settings["method"], settings)
    for seed, task in stored_tasks(job):
        oracle = fit_concepts(settings, trial, task, seed)
        assert isinstance(oracle, Gates)
        versions = spoiled(oracle, task.at(trial["layer"]).fit, trial["n_concepts"], seed)
        job.values[str(seed)] = [
            {
                "spoiling": spoiling,
                "level": level,
                "score": score_concepts(concepts, settings, trial, task, seed).value,
            }
            for spoiling, level, concepts in (("none", 0, oracle), *versions)
        ]
