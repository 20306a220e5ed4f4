"""Paths, resources and inputs that several rules share."""

import re

from workflow import availability, machine
from workflow.sources import sources
from workflow.workers import run_script

DATA = f"{OUT}/work/data/{{dataset}}"
CLASSIFIER = f"{OUT}/work/classifiers/{{dataset}}-{{model}}"
ACTIVATIONS = f"{OUT}/work/activations/{{job}}"
FIT = f"{OUT}/work/fits/{{job}}"

GPU = min(1, len(machine.gpus()))
# Two jobs side by side get more out of a machine than one with twice the threads.
THREADS = max(1, machine.cores() // 2)
LIGHT = {"real_cores": 1, "mem_mb": 1500}
SITES = plan.jobs(plan.sites())


def record(name):
    return f"{OUT}/records/{name}.json"


def log_file(name):
    return f"{OUT}/logs/{name}.log"


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def classifier_inputs(dataset, model, script, *classes):
    return {
        "data": DATA.format(dataset=dataset),
        "classifier": CLASSIFIER.format(dataset=dataset, model=model),
        "code": sources(script, plan.classifier(dataset, model)["class"], *classes),
    }


def classifier_settings(dataset, model):
    return {
        "dataset": plan.dataset(dataset),
        "classifier": plan.classifier(dataset, model),
        "seed": settings["seed"],
        "precision": settings["precision"],
    }


def activations_of(run):
    return ACTIVATIONS.format(job=plan.job_name(plan.site(run)))


def site_inputs(jobs, script, fitted=True):
    """The inputs of a job that works on runs: their site, their code and, once made, their fit."""

    def inputs(wildcards):
        runs = jobs[wildcards.job]
        first, classes = runs[0], [run["class"] for run in runs]
        fit = {"fit": FIT.format(job=wildcards.job), "fit_record": record(f"fit-{wildcards.job}")}
        return {
            **classifier_inputs(first["dataset"], first["model"], script, *classes),
            "activations": activations_of(first),
            **(fit if fitted else {}),
        }

    return unpack(inputs)


def site_settings(jobs, **more):
    """What such a job is told. A value in `more` may be a function of its runs."""

    def job_settings(wildcards):
        runs = jobs[wildcards.job]
        return {
            "runs": runs,
            **classifier_settings(runs[0]["dataset"], runs[0]["model"]),
            **{key: value(runs) if callable(value) else value for key, value in more.items()},
        }

    return job_settings


def model_resources(model_of, training=False):
    """For a job that runs the model that `model_of` finds from its wildcards."""

    def memory_mb(wildcards):
        model = model_of(wildcards)
        pretrained = settings["models"][model].get("checkpoint")
        return {"bert": 5500, "t5": 3500}[model] if training and pretrained else 2000

    return {"real_cores": lambda _, threads: threads, "mem_mb": memory_mb, "gpu": GPU}


def site_resources(jobs):
    return model_resources(lambda wildcards: jobs[wildcards.job][0]["model"])
