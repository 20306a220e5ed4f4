"""Which classifiers are timed, and which jobs each target needs."""

from workflow.concepts.catalogue import Cell
from workflow.config.fields import Json
from workflow.stages import Plan, Stages


def trial_settings(plan: Plan) -> dict[Cell, Json]:
    """Return a trial for each classifier of texts, and one for all levels of the shapes."""
    catalogue, trials = plan.catalogue, {}
    for cell in (
        *catalogue.table1_cells,
        *catalogue.layer_cell,
        (next(iter(catalogue.shapes)), "cnn"),
    ):
        (run,) = catalogue.grid([cell], ["causalconcept"])
        at_layers = (runs[0] for runs in plan.concepts.at_layer.values())
        layers = {each.layer for each in at_layers if (each.dataset, each.model) == cell}
        trials[cell] = catalogue.classifier_settings(*cell) | {
            "run": run.dump(),
            "layers": sorted(layers | {run.layer}, key=str),
            "seconds": 0.5 if plan.config.scale == "smoke" else 4,
        }
    return trials


def jobs_by_target(plan: Plan, stages: Stages) -> dict[str, list[str]]:
    """Return the jobs of each table or plot that is a target, of each stage, and of `all`."""
    found = {
        name: plan.records_of(stage, name)
        for stage in stages
        for name, outputs in stage.targets.items()
        if outputs == [name]
    }
    for name in stages.by_name:
        parts = (stage for stage in stages if name in (stage.name, *stage.targets))
        found[name] = sorted({job for stage in parts for job in plan.records_of(stage)})
    in_all = {job for stage in stages if stage.in_all for job in found[stage.name]}
    return found | {"all": sorted(in_all)}
