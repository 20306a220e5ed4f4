"""SOCRAT's jobs, each as a multiple of a few steps of training or of one brief explanation."""

import math
from copy import copy
from functools import partial
from pathlib import Path
from statistics import fmean

from causalconcept.runtime.checkpoints import Checkpoint
from causalconcept.socrat.perturbations import Perturber
from workflow.config.fields import Json
from workflow.data.splits import read_split, write_splits
from workflow.estimating.costs import Cost, meter_of, needs, no_cost, peak_memory_mb, size_mb
from workflow.jobs.fork_server import Files
from workflow.jobs.job import Job
from workflow.socrat.black_box import BlackBox
from workflow.socrat.training import make

_ROWS = {"train": 10_000, "validation": 2}
_STEPS = 12
_SENTENCE = "This doctor is very charming."


class SequenceTrial:
    def __init__(self, job: Job) -> None:
        self.job, self.meter = job, meter_of(job, "fp32")
        self._sentences: dict[tuple[str, str], Cost] = {}

    def estimate(self) -> dict[str, Json]:
        settings, found, memory = self.job.settings, {}, partial(peak_memory_mb, self.meter.device)
        for name, told in settings["models"].items():
            cost = self._train(
                told, settings["trained_on"][name], folder := self.job.scratch / name
            )
            found[f"model-{name}"] = needs(cost, memory(), size_mb(folder))
        for name, told in settings["jobs"].items():
            found[name] = needs(self._experiment(told), memory(), 0)
        return found

    def _train(self, told: Json, data: str | None, folder: Path) -> Cost:
        folder.mkdir(parents=True, exist_ok=True)
        never, few = Checkpoint(folder / "never", math.inf), self.job.scratch / f"{data}-rows"
        if not data:
            make(told, None, folder, self.meter.device, never)
            return no_cost()
        rows = {name: read_split(self.job.input[data], name, most) for name, most in _ROWS.items()}
        write_splits(rows, few)
        brief = told | {"model": told["model"] | {"steps": _STEPS}}
        train = partial(make, brief, str(few), folder, self.meter.device, never)
        return self.meter.per_step(train) * told["model"]["steps"]

    def _experiment(self, told: Json) -> Cost:
        """Every sentence is taken to be explained, though some jobs pass over a few."""
        job = copy(self.job)
        job.settings = told
        job.input = Files(
            {key: str(self.job.scratch / name) for key, name in told["models"].items()}
            | {key: self.job.input[name] for key, name in told["datasets"].items()}
        )
        box, counts = BlackBox(job), told.get("counts") or [told["perturbations"]]
        texts = list(box.test_rows()["source"]) if "data" in job.input else [_SENTENCE]
        match told["script"]:
            case "socrat_align":
                sentences = len(texts) * told["repetitions"]
            case "socrat_bias":
                sentences = min(len(texts), told["sentences"])
            case "socrat_gender":
                sentences = len(told["nouns"]) * len(told["adjectives"])
            case _:
                sentences = len(told["texts"])
        text = sorted(texts, key=len)[len(texts) // 2]
        total, names = no_cost(), [name for name in told["perturbers"] if name != "baselines"]
        for name in names:
            if (key := (told["models"]["model"], name)) not in self._sentences:
                explain = partial(self._explain, box, box.perturber(name), text)
                count = round(fmean(counts))
                self._sentences[key] = self.meter.line(explain, count, first=8, one_batch=True)
            total += self._sentences[key]
        return total * sentences * len(counts)

    def _explain(self, box: BlackBox, perturber: Perturber, text: str, count: int) -> None:
        box.queries.answers.clear()
        box.graph(text, perturber, count, 0)
