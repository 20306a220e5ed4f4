"""Which jobs each trial stands for, and which jobs each target needs."""

import json
from collections import defaultdict
from collections.abc import Iterable

from workflow.config.fields import Json
from workflow.experiments.leaderboard import LEADERBOARD
from workflow.experiments.plan import Plan
from workflow.experiments.runs import Run
from workflow.experiments.stages import STAGE_OF, STAGES


def classifier_trials(plan: Plan) -> dict[str, Json]:
    """Classifiers that differ only in their data's confounding share a trial."""
    trials: dict[str, Json] = {}

    def jobs_of(run: Run) -> dict[str, Json]:
        settings = plan.catalogue.classifier_settings(run.dataset, run.model)
        kind = json.dumps([settings["classifier"], settings["dataset"] | {"p_cor": None}])
        new: Json = {"name": run.classifier_name, "data": run.dataset, "jobs": defaultdict(dict)}
        new["full_rows"] = getattr(
            plan.catalogue.datasets[run.dataset], "official_train_rows", None
        )
        return trials.setdefault(kind, new | settings)["jobs"]

    for name, runs in plan.activations.items():
        jobs, layers = jobs_of(runs[0]), {run.layer: plan.layer(run) for run in runs}
        jobs["train"][f"train-{runs[0].classifier_name}"] = {}
        jobs["activations"][name] = {"layers": list(layers.values())}
    for name, runs in plan.fits.items():
        jobs_of(runs[0])["fit"][name] = {"runs": [run.dump() for run in runs]}
    for name, job in plan.evaluations.items():
        first, *_ = runs = list(job.runs.values())
        jobs, told = jobs_of(first), plan.evaluation_settings(name)
        jobs["evaluate"][name] = told | {"runs": [run.dump() for run in runs]}
        for kind in job.inputs & {"truth", "edited"}:
            jobs[kind][f"{kind}-{first.dataset}"] = {}
    for name in targets(plan, ())["all"]:
        if name.startswith("words-"):
            (run,) = plan.catalogue.grid([(plan.config.sentiment_data, "bert")], ["causalconcept"])
            jobs_of(run)["words"][name] = plan.config.socrat.words.dump()
    return {trial["name"]: json.loads(json.dumps(trial)) for trial in trials.values()}


def targets(plan: Plan, outputs: Iterable[str]) -> dict[str, list[str]]:
    """Return the jobs of these tables and figures, of each stage, and of `all`.

    The leaderboard has no trial, and is left out.
    """
    stages = {name: stage for name, stage in STAGES.items() if stage is not LEADERBOARD}
    found = {name: plan.records_read_by(STAGE_OF[name], name) for name in outputs}
    found |= {name: plan.records[name] + plan.borrowed[name] for name in stages}
    in_all = {job for name, stage in stages.items() if stage.in_all for job in found[name]}
    return found | {"all": sorted(in_all)}
