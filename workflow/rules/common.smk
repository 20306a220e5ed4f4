"""Paths, resources and inputs that several rules share."""

import os
import re

from workflow import machine
from workflow.job import GPUS_VARIABLE
from workflow.plan import site_name
from workflow.sources import PAPER_RESULTS, sources
from workflow.workers import run_script

DATA = f"{OUT}/work/data/{{dataset}}"
CLASSIFIER = f"{OUT}/work/classifiers/{{dataset}}-{{model}}"
ACTIVATIONS = f"{OUT}/work/activations/{{job}}"
FIT = f"{OUT}/work/fits/{{job}}"

GPU = int(bool(os.environ[GPUS_VARIABLE]))
# Two jobs side by side get more out of a machine than one with twice the threads.
THREADS = max(1, machine.cores() // 2)
LIGHT = {"real_cores": 1, "mem_mb": 1500}
PAPER_SITES = plan.jobs(plan.sites())
SITES = evidence_plan.jobs(evidence_plan.sites()) | PAPER_SITES
PAPER_FITS = plan.jobs(plan.select())
EVIDENCE_FITS = evidence_plan.jobs(
    run for run in evidence_plan.select() if run["name"] not in plan.runs
)
FITS = PAPER_FITS | EVIDENCE_FITS
FIT_JOBS = {run["name"]: job for job, runs in FITS.items() for run in runs}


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
        "code": sources(script, evidence_plan.classifier(dataset, model)["class"], *classes),
    }


def classifier_settings(dataset, model):
    return {
        "dataset": evidence_plan.dataset(dataset),
        "classifier": evidence_plan.classifier(dataset, model),
        "seed": settings["seed"],
        "precision": settings["precision"],
    }


def activations_of(run):
    return ACTIVATIONS.format(job=plan.job_name({**run, "name": site_name(run)}))


def site_inputs(jobs, script, fitted=True):
    """The inputs of a job that works on runs: their site, their code and, once made, their fit."""

    def inputs(wildcards):
        runs = jobs[wildcards.job]
        first, classes = runs[0], [run["class"] for run in runs]
        fits = list(dict.fromkeys(FIT_JOBS[run["name"]] for run in runs))
        fit = {
            "fits": [FIT.format(job=job) for job in fits],
            "fit_records": [record(f"fit-{job}") for job in fits],
        }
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
        return {"bert": 5500, "t5": 3500}.get(model, 2000) if training and pretrained else 2000

    return {"real_cores": lambda _, threads: threads, "mem_mb": memory_mb, "gpu": GPU}


def site_resources(jobs):
    return model_resources(lambda wildcards: jobs[wildcards.job][0]["model"])
