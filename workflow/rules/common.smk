"""The paths, resources and input functions of the rules."""

import re

from workflow import RESULTS, legacy
from workflow.data import locations
from workflow.experiments.catalogue import SHORTCUT
from workflow.experiments.paper import topic_bert
from workflow.experiments.paper_values import PAPER_RESULTS
from workflow.experiments.socrat_jobs import training_data
from workflow.experiments.stages import OUTPUTS_OF_ALL, STAGE_OF, STAGES
from workflow.jobs import gpu_memory, machine
from workflow.jobs.fork_server import run_script
from workflow.jobs.gpu_sharing import WHOLE_GPU, planned_gb, shared_gpus
from workflow.jobs.sources import sources
from workflow.report.outputs import OUTPUTS

settings, catalogue = plan.config, plan.catalogue
OUT = f"{RESULTS}/{settings.scale}"
RECORD = f"{OUT}/records/{{job}}.json"
LOG = f"{OUT}/logs/{{job}}.log"
DATA = f"{OUT}/work/data/{{dataset}}"
CLASSIFIER = f"{OUT}/work/classifiers/{{dataset}}-{{model}}"
ACTIVATIONS = f"{OUT}/work/activations/{{job}}"
EDITED = f"{OUT}/work/edited/{{dataset}}"
FIT = f"{OUT}/work/fits/{{job}}"
ESTIMATES = f"{OUT}/work/estimates/{{job}}.safetensors"
STUDY = f"{OUT}/work/studies/{{study}}.json"
SEQUENCES = f"{OUT}/work/sequences/{{name}}"
SEQUENCE_MODEL = f"{OUT}/work/sequence_models/{{name}}"

# Two jobs side by side get more out of a machine than one with twice the threads. With a GPU,
# each job needs a core only to hand it work.
THREADS = 1 if shared_gpus() else max(1, machine.cores() // 2)
LIGHT = {"real_cores": 1, "real_memory": 1500, "mem_mb": 1500}


def heavy(memory_mb=2000, gpu_gb=lambda wildcards: gpu_memory.SMALL):
    """The resources of a job that runs a model. With no GB of a GPU, it sees none."""
    return {
        "real_cores": lambda _, threads: threads,
        "real_gpu_gb": lambda wildcards: planned_gb(gpu_gb(wildcards)),
        **dict.fromkeys(("real_memory", "mem_mb"), memory_mb),
    }


def training_memory_mb(wildcards):
    if not catalogue.classifier(**wildcards).checkpoint:
        return 2000
    # Any other checkpoint is taken to be as large as BERT.
    return {"encoder": 2000, "t5": 3500}.get(wildcards.model, 5500)


def record(job):
    return RECORD.format(job=job)


def log_file(job):
    return LOG.format(job=job)


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def files_of(*outputs):
    return [f"{OUT}/{file}" for name in outputs for file in OUTPUTS[name].files]


def figures_among(outputs, wanted=True):
    return [name for name in outputs if OUTPUTS[name].is_figure == wanted]


_PAPER = STAGES["paper_tables"].outputs
_ALONE = (*(f"table{number}" for number in range(1, 8)), "layers", "concept_count")
TARGETS = {
    **{name: files_of(name) for name in _ALONE},
    "tables": files_of(*figures_among(_PAPER, False)),
    "figures": files_of(*figures_among(_PAPER)),
    "paper_tables": [*files_of(*_PAPER), f"{OUT}/questionnaire.csv"],
    **dict.fromkeys(
        ("evidence", "claims"), [*files_of(*STAGES["evidence"].outputs), f"{OUT}/claims.md"]
    ),
    **dict.fromkeys(("socrat", "socrat_report"), files_of(*STAGES["socrat"].outputs)),
    "leaderboard": files_of(*STAGES["leaderboard"].outputs),
    "budgets": files_of(*STAGES["budgets"].outputs),
    **{
        experiment.name: files_of(*(feed.output for feed in experiment.feeds))
        for experiment in STAGES["budgets"].experiments
    },
}
PLAN_RECORDS = {stage.plan_record: stage for stage in STAGES.values()}
TOPIC_DATA = DATA.format(dataset=settings.topic_data)
# The script that makes each kind of data set.
DATA_SCRIPTS = {
    "load_corpus": ["hub"],
    "load_file": ["file"],
    "load_edits": ["cebab", "imdb_counterfactual", "planted_edits"],
    "generate_data": ["shapes", "planted"],
    "plant_shortcut": ["shortcut"],
}
(QUESTIONED,) = catalogue.grid(topic_bert(catalogue), ["causalconcept"])
STUDIES = {
    "human": {
        "script": "planted_study" if catalogue.planted_rationales else "yelp_study",
        "input": {"data": DATA.format(dataset=settings.sentiment_data)}
        if catalogue.planted_rationales
        else {"marks": locations.rationale_files(settings)[0]},
        "settings": settings.rationales.dump("urls"),
    },
    "questionnaire": {
        "script": "answers_study",
        "input": {"answers": catalogue.answers, "data": TOPIC_DATA},
        "settings": {"texts": settings.explanations.questionnaire_texts},
    },
}


def data_inputs(wildcards):
    name = wildcards.dataset
    if name in settings.datasets:
        with startup.as_sentence():
            return {"files": locations.corpus_files(settings, name)}
    if name in settings.evidence.edits:
        return {"files": locations.edit_files(settings, name)}
    return {"source": TOPIC_DATA} if name == SHORTCUT else {}


def data_settings(wildcards):
    """The choice of real rows does not depend on the seed."""
    told = {"dataset": catalogue.dataset_settings(wildcards.dataset)}
    return told if told["dataset"]["source"] in ("hub", "file") else told | {"seed": settings.seed}


def classifier_inputs(dataset, model, script, *loaded):
    return {
        "data": DATA.format(dataset=dataset),
        "classifier": CLASSIFIER.format(dataset=dataset, model=model),
        "code": sources(script, catalogue.classifier(dataset, model).class_path, *loaded),
    }


def activations_of(run):
    return ACTIVATIONS.format(job=plan.activations_of(run).removeprefix("activations-"))


def first_run_of(activations):
    return plan.activations[f"activations-{activations}"][0]


def activation_inputs(wildcards):
    run = first_run_of(wildcards.job)
    return classifier_inputs(run.dataset, run.model, "activations")


def activation_settings(wildcards):
    runs = plan.activations[f"activations-{wildcards.job}"]
    layers = list(map(plan.layer, {run.layer: run for run in runs}.values()))
    return {"layers": layers, **catalogue.classifier_settings(runs[0].dataset, runs[0].model)}


def first_run_on(dataset):
    """For a data set that has one classifier, split at one layer."""
    return next(runs[0] for runs in plan.fits.values() if runs[0].dataset == dataset)


def only_classifier_inputs(script):
    return unpack(lambda w: classifier_inputs(w.dataset, first_run_on(w.dataset).model, script))


def only_classifier_settings(wildcards):
    run = first_run_on(wildcards.dataset)
    return {"layer": plan.layer(run), **catalogue.classifier_settings(run.dataset, run.model)}


def run_inputs(runs, script, *loaded):
    first, classes = runs[0], [run.class_path for run in runs]
    inputs = classifier_inputs(first.dataset, first.model, script, *classes, *loaded)
    return inputs | {"activations": activations_of(first)}


def run_settings(runs):
    classifier = catalogue.classifier_settings(runs[0].dataset, runs[0].model)
    return {"runs": [run.dump() for run in runs], **classifier}


def evaluation_inputs(wildcards):
    job = plan.evaluations[wildcards.job]
    runs, dataset = list(job.runs.values()), next(iter(job.runs.values())).dataset
    fits = list(dict.fromkeys(plan.fit_of[name] for name in job.runs))
    further = {
        "truth": record(f"truth-{dataset}"),
        "edited": EDITED.format(dataset=dataset),
        "study": STUDY.format(study=job.study),
    }
    return {
        **run_inputs(runs, "evaluate", *job.functions),
        "fits": [FIT.format(job=fit.removeprefix("fit-")) for fit in fits],
        "fit_records": list(map(record, fits)),
        **{name: further[name] for name in sorted(job.inputs)},
    }


def evaluation_settings(wildcards):
    runs = list(plan.evaluations[wildcards.job].runs.values())
    return run_settings(runs) | plan.evaluation_settings(wildcards.job)


def interval_inputs(wildcards):
    own = plan.records["evidence"]
    return {
        "estimates": [ESTIMATES.format(job=job) for job in own if job in plan.evaluations],
        "coherence": [record(job) for job in own if job in plan.coherence],
    }


def sequence_settings(wildcards):
    data = settings.socrat.data[wildcards.name].model_dump(exclude={"label", "file", "urls"})
    return {"name": wildcards.name, "data": data, "seed": settings.seed}


def training_sequences(wildcards):
    data = training_data(catalogue, wildcards.name)
    return {"data": SEQUENCES.format(name=data)} if data else {}


def black_box_inputs(wildcards):
    job = plan.black_box_jobs[wildcards.job]
    return {
        **{key: SEQUENCES.format(name=name) for key, name in job["datasets"].items()},
        **{key: SEQUENCE_MODEL.format(name=name) for key, name in job["models"].items()},
        "code": sources(job["script"]),
    }


def task_inputs(wildcards):
    task = plan.leaderboard.tasks[wildcards.task]
    inputs = {"code": sources("leaderboard_task", task["classifier"]["class"])}
    if "theme" in task or task["kind"] == "shapes":
        return inputs
    if task["kind"] == "shortcut":
        return inputs | {"corpus": TOPIC_DATA}
    return inputs | {"reviews": locations.edit_files(settings, "cebab")[0]}


def contender_inputs(script, method, task):
    own = method == plan.leaderboard.entry
    loaded = [] if own else [plan.leaderboard.methods[method]["class"]]
    return {
        "task": TASK.format(task=task),
        "task_record": record(f"task-{task}"),
        "code": sources(script, *loaded) + (settings.entry.files if own else []),
    }


def contender_settings(method, task):
    told = {key: value for key, value in plan.leaderboard.methods[method].items() if key != "label"}
    return plan.leaderboard.protocol(task) | {"method": told}


def audit_settings(wildcards):
    told = contender_settings("oracle", wildcards.task)
    return told | {"seeds": told["seeds"][: settings.leaderboard.audit_seeds]}


def output_inputs(name):
    stage = STAGE_OF[name]
    return {
        "plan": record(stage.plan_record),
        "records": list(map(record, plan.records_read_by(stage, name))),
        "paper": PAPER_RESULTS,
        "code": sources("output", OUTPUTS[name].builder),
        # The claims heed the experiment `steps`, but must not start it unasked.
        "steps": files_of("steps_claims") if name == "claims" and is_asked_for_steps() else [],
    }


def is_asked_for_steps():
    return not {"steps", "budgets"}.isdisjoint(workflow.dag_settings.targets)


def trial_inputs(wildcards):
    if wildcards.name == "socrat":
        names = set(dict(settings.socrat.data)) - set(catalogue.missing_sequences)
        return {name: SEQUENCES.format(name=name) for name in sorted(names)}
    inputs = {"data": DATA.format(dataset=TRIALS[wildcards.name]["data"])}
    for name in TRIALS[wildcards.name]["jobs"]["evaluate"]:
        if "study" in plan.evaluations[name].inputs:
            inputs["study"] = STUDY.format(study=plan.evaluations[name].study)
    return inputs


def run_estimate(rule):
    run_script("estimate", rule)
    print(f"\n{Path(rule['params'][0]['text']).read_text(encoding='utf-8')}", flush=True)
    # So that the next call measures anew. `temp()` would spare the inputs of a target.
    for trial in rule["input"].trials:
        Path(trial).unlink()


def other_targets():
    """The files of whatever was asked for beside `publish`, which has to wait for them.

    Snakemake tells them only once it has read the Snakefile, so only a rule's function can ask.
    """
    names = {rule.name: rule for rule in workflow.rules}
    asked = sorted(map(str, set(workflow.dag_settings.targets) - {"publish"}))
    return [
        str(file)
        for name in asked
        for file in ((names[name].output or names[name].input) if name in names else [name])
    ]


def publish_settings(wildcards):
    """Alone and without a scale, it takes the run that finished last."""
    return {"scale": settings.scale if "scale" in config or other_targets() else None}
