"""A job's kind, and how much work it is beside other jobs of that kind, from its settings."""

from workflow.classifiers.training import Schedule
from workflow.concepts.runs import Run
from workflow.config.fields import Json


def kind_of(name: str, settings: Json) -> tuple[str, ...]:
    """Return what jobs of the same speed have in common, the most important first."""
    step, *rest = name.replace("match_questionnaire", "match_human").split("-")
    # Each α is one more perturber in the same search for the bias.
    step = "bias" if step == "sampling" else step
    if "classifier" not in settings or "runs" not in settings:
        return (
            step,
            *(reversed(rest[:2]) if step in ("train", "activations") else rest),
            *rest[2:],
        )
    run = Run.model_validate(settings["runs"][0])
    place = "tokens" if at_tokens(settings) else "pooled"
    return step, place, run.base_method or run.method, run.model, run.dataset


def at_tokens(settings: Json) -> bool:
    """Whether a job's runs are below the classifier's own layer, where ψ is deep."""
    return "classifier" in settings and any(
        run["layer"] != settings["classifier"]["layer"] for run in settings.get("runs", ())
    )


def work_of(name: str, settings: Json, data: Json) -> float:
    """Return a count of examples or steps. `data` has the numbers of rows in the job's data set."""
    step = name.partition("-")[0]
    if step == "train":
        rows = _at_most(data["train_rows"], settings["classifier"].get("train_rows"))
        schedule = Schedule(**settings["classifier"]["schedule"])
        return schedule.total_steps(rows) * schedule.batch_size
    if step == "activations":
        return stored_rows(settings, data)
    if "classifier" in settings and "runs" in settings:
        return sum(
            _of_run(step, Run.model_validate(run), settings, data) for run in settings["runs"]
        )
    if step in ("bias", "sampling"):
        return len(settings["alphas" if step == "sampling" else "perturbers"])
    if step in ("task", "flawed"):
        return len(settings["seeds"]) * settings["rows"]["train"]
    if step in ("search", "score", "audit"):
        return len(settings["seeds"]) * settings["match_rows"]
    return settings["model"].get("steps") or 1 if step == "model" else 1


def stored_rows(settings: Json, data: Json) -> int:
    layer = settings["layer"]
    return _at_most(data["train_rows"], layer["fit_rows"]) + _at_most(
        data["test_rows"], layer["test_rows"]
    )


def _of_run(step: str, run: Run, settings: Json, data: Json) -> float:
    budget = run.budget
    if step == "fit":
        return budget.total_steps(_at_most(data["train_rows"], budget.fit_rows)) * budget.batch_size
    if step == "evaluate":
        rows = _at_most(data["test_rows"], budget.test_rows)
        return _at_most(rows, settings["effect_rows"].get(run.name))
    (options,) = settings["functions"][run.name].values()
    if step == "keywords":
        return min(run.n_concepts, options["concepts"]) * options["keyword_texts"]
    return settings["word_texts"] or 100 if step.startswith("match") else 1


def _at_most(rows: int, limit: int | None) -> int:
    return min(rows, limit or rows)
