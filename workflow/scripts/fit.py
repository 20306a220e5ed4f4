"""Fit concept methods and drop their unused concepts, on training rows alone."""

import time

import torch

from causalconcept.concepts.contract import Budget
from causalconcept.concepts.storage import save_concepts
from causalconcept.measures.effects import drop_unused
from causalconcept.writing.files import atomic
from workflow.checkpointing import checkpoint_of
from workflow.classifiers.base import import_class
from workflow.job import running
from workflow.site import Site, Values, each_run


def fit(site: Site) -> Values:
    run, limits = site.run, site.run["budget"]
    train = site.activations("train")
    steps = limits["steps"] or max(1, round(limits["epochs"] * len(train) / limits["batch_size"]))
    sizes = {key: limits[key] for key in ("batch_size", "learning_rate", "warmup_steps")}
    budget = Budget(steps, **sizes, checkpoint=checkpoint_of(job, run["name"]))
    method = import_class(run["class"])(**run["options"])
    started = time.perf_counter()
    concepts = method.fit(train, site.head, run["n_concepts"], budget, run["seed"])
    if train.device.type == "cuda":
        torch.cuda.synchronize()
    seconds = time.perf_counter() - started
    # Saved first: if the decoder has collapsed, the directions can still be examined.
    save_concepts(concepts, draft / f"{run['name']}.safetensors")
    dropped = drop_unused(concepts, site.head, train.first(limits["judge_rows"])).dropped
    return {"seconds": round(seconds, 3), "steps": steps, "rows": len(train), "dropped": dropped}


with running() as job, atomic(job.output.fit) as draft:
    draft.mkdir()
    each_run(job, fit)
