"""The paths, resources and parameters that all rules share."""

import json
import re
import shutil
from functools import partial

from workflow import RESULTS
from workflow.benchmark import STAGES
from workflow.concepts import gpu_memory
from workflow.data import locations
from workflow.jobs import machine
from workflow.jobs.fork_server import run_job
from workflow.jobs.gpu_sharing import WHOLE_GPU, planned_gb, shared_gpus
from workflow.sources import code_digest
from workflow.tasks.plan import corpus_of

settings, catalogue, concepts = plan.config, plan.catalogue, plan.concepts
OUT = f"{RESULTS}/{settings.scale}"
DATA = f"{OUT}/work/data/{{dataset}}"
CLASSIFIER = f"{OUT}/work/classifiers/{{dataset}}-{{model}}"
ACTIVATIONS = f"{OUT}/work/activations/{{dataset}}-{{model}}-{{layer}}"
RATIONALES = f"{OUT}/work/rationales/{{marker}}.json"
PRECISION = {"precision": settings.precision}

# Two jobs side by side get more out of a machine than one with twice the threads. With a GPU,
# each job needs a core only to hand it work.
THREADS = 1 if shared_gpus() else max(1, machine.cores() // 2)
LIGHT = {"real_cores": 1, "real_memory": 1500, "mem_mb": 1500}


wildcard_constraints:
    model=r"\w+",
    method=r"\w+",
    flaw=r"\w+",


def heavy(memory_mb=2000, gpu_gb=lambda wildcards: gpu_memory.SMALL):
    """The resources of a job that runs a model. With no GB of a GPU, it sees none."""
    return {
        "real_cores": lambda _, threads: threads,
        "real_gpu_gb": lambda wildcards: planned_gb(gpu_gb(wildcards)),
        **dict.fromkeys(("real_memory", "mem_mb"), memory_mb),
    }


def job(function, settings=dict):
    """A rule's one parameter: its function in `workflow`, its settings, and a digest of its code.

    `settings` is called with the wildcards. Snakemake reruns the job when any of the three changes.
    The code includes that of each class or function which the settings name.
    """

    def parameter(wildcards):
        called = {"function": f"workflow.{function}", "settings": settings(**wildcards)}
        modules = re.findall(r'"([\w.]+)\.\w+"', text := json.dumps(called))
        return json.loads(text) | {"code": code_digest(frozenset(modules))}

    return parameter


def parameter_of(name):
    """What the job that writes this record would be given now."""
    producer = next(each for each in workflow.rules if each.is_producer(record(name)))
    return producer.params[0](producer.get_wildcards(record(name)))


def record(name):
    return f"{OUT}/records/{name}.json"


def log_file(name):
    return f"{OUT}/logs/{name}.log"


def one_of(names):
    return "|".join(map(re.escape, sorted(names))) or "(?!)"


def files_of(*outputs):
    return [f"{OUT}/{file}" for name in outputs for file in STAGES.outputs[name].files]


def task_inputs(task):
    return {
        None: {},
        "cebab": {"reviews": locations.cebab_file(settings)},
        "toxicity": {"tweets": locations.toxicity_file(settings)},
        "topic": {"corpus": DATA.format(dataset=settings.topic_data)},
    }[corpus_of(task)]
