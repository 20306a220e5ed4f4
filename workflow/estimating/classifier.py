"""The jobs of one classifier, each as a multiple of what a brief trial measured."""

from collections import defaultdict
from functools import cache, cached_property

import pandas as pd
import torch
from torch import Tensor

from causalconcept.attribution.words import TOP_CONCEPTS
from causalconcept.models.split import Inputs
from workflow.classifiers.base import labels_of, new_classifier
from workflow.classifiers.loading import frozen_split, hardware_of
from workflow.classifiers.training import Schedule
from workflow.config.fields import Json
from workflow.data.factors import factors_of
from workflow.data.splits import read_split
from workflow.data.studies import read_study, shortest
from workflow.estimating.costs import Cost, meter_of, needs, no_cost, peak_memory_mb, size_mb
from workflow.estimating.layer import LayerTrial
from workflow.experiments.runs import Run
from workflow.jobs.job import Job

_VOCABULARY_ROWS, _SAMPLE_ROWS, _TYPICAL_ROWS = 4000, 512, 256


class ClassifierTrial:
    """Each method that is named after a kind of job gives the cost of one such job."""

    def __init__(self, job: Job) -> None:
        self.job, self.settings = job, job.settings["classifier"]
        self.meter = meter_of(job, "fp32" if job.settings["precision"] == "fp32" else "bf16")
        train, self.test = (read_split(job.input.data, split) for split in ("train", "test"))
        self.train_rows, self.sample = len(train), train[:_SAMPLE_ROWS]
        if self.meter.precision and not job.settings["dataset"]["rows"]["train"]:
            # A projection is for the whole data set, also where `data_dir` holds a part of it.
            self.train_rows = max(len(train), job.settings["full_rows"] or 0)
        self.classifier = new_classifier(self.settings, job.settings["dataset"])
        self.classifier.create(train[:_VOCABULARY_ROWS])
        self.layer = cache(self._layer)

    def estimate(self) -> dict[str, Json]:
        (weights := self.job.scratch / "weights").mkdir(parents=True, exist_ok=True)
        self.classifier.save(weights)
        jobs, found = dict(self.job.settings["jobs"]), {}
        trainings = jobs.pop("train")
        loading = self.meter.once(lambda: self.classifier.load(weights)) * [1, 0, 0, 0]
        for kind, named in jobs.items():
            for name, told in named.items():
                cost = loading + getattr(self, kind)(told)
                disk = sum(map(self._stored_mb, told.get("layers", ())))
                found[name] = needs(cost, peak_memory_mb(self.meter.device), disk)
        # Last, as the peak of memory never falls again.
        return found | dict.fromkeys(trainings, needs(*self._train(), size_mb(weights)))

    def activations(self, told: Json) -> Cost:
        costs = (self.layer(at["layer"]).phi * self._stored_rows(at) for at in told["layers"])
        return sum(costs, no_cost())

    def fit(self, told: Json) -> Cost:
        total, alike = no_cost(), defaultdict(list)
        for run in map(Run.model_validate, told["runs"]):
            alike[run.layer, run.n_concepts, repr(run.budget)].append(run)
        for runs in alike.values():
            layer, budget = self.layer(runs[0].layer), runs[0].budget
            rows = _limited(self.train_rows, budget.fit_rows)
            # Dropping the unused concepts takes about one pass over the rows that judge them.
            total += (
                layer.fits(runs, rows) + len(runs) * _limited(rows, budget.judge_rows) * layer.psi
            )
        return total

    def evaluate(self, told: Json) -> Cost:
        costs = (
            self._step(function.removeprefix("workflow.evaluation."), options, run, told)
            for run in map(Run.model_validate, told["runs"])
            for function, options in told["functions"][run.name].items()
        )
        return sum(costs, no_cost())

    def truth(self, _: Json) -> Cost:
        without = factors_of(self.job.settings["dataset"]).present(self.test).sum()
        return self.layer(self.settings["layer"]).phi * (len(self.test) + without)

    def edited(self, _: Json) -> Cost:
        return self.layer(self.settings["layer"]).phi * len(self.test)

    def words(self, told: Json) -> Cost:
        lengths = self._marked(told["texts"], short=True).lengths
        share = float(lengths.sum() / self._typical.lengths.double().mean())
        return self.layer(self.settings["layer"]).phi * share * told["queries"]

    def _step(self, function: str, options: Json, run: Run, told: Json) -> Cost:
        layer, count = self.layer(run.layer), run.n_concepts
        rows = _limited(len(self.test), run.budget.test_rows, told["effect_rows"].get(run.name))
        match function:
            case "keywords.keywords_and_examples":
                texts = min(count, options["concepts"]) * options["keyword_texts"]
                return layer.relevance(1) * (texts + TOP_CONCEPTS * options["example_texts"])
            case "patches.patches":
                return layer.relevance(1) * count * options["count"]
            case "rationales.against_rationales" | "rationales.on_short_reviews":
                marked = self._marked(options.get("count", told["word_texts"]), "count" in options)
                return layer.relevance(TOP_CONCEPTS, marked) * len(marked.lengths)
            case "edits.against_edits":
                return layer.relevance(TOP_CONCEPTS) * _limited(len(self.test), told["word_texts"])
            case (
                "decoder.dropping" | "erasure.stability_over_seeds" | "ground_truth.against_factors"
            ):
                return layer.psi * rows
        # The others take each concept away in turn.
        return layer.psi * rows * (count + 1)

    def _train(self) -> tuple[Cost, float]:
        """Return its cost and its memory."""
        schedule, hardware = Schedule(**self.settings["schedule"]), hardware_of(self.job)
        model = self.classifier.split(self.settings["layer"]).on(hardware)
        model.train().requires_grad_()
        optimiser = torch.optim.Adam(model.parameters(), schedule.learning_rate, fused=True)
        labels = labels_of(self.sample).to(hardware.device)

        def gradients(rows: int) -> None:
            optimiser.zero_grad()
            with hardware.autocast():
                logits = model(self._typical.batch(torch.arange(rows)).to(hardware.device))
            model.head.task.cross_entropy(logits.float(), labels[:rows]).backward()

        def update() -> None:
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimiser.step()

        size = min(schedule.batch_size, len(self._typical.lengths))
        step = self.meter.per_row(gradients, size, size) * schedule.batch_size
        update()
        step += self.meter.once(update)
        # A batch of the longest rows keeps this much more for its backward pass.
        memory, inputs = peak_memory_mb(hardware.device), self.classifier.inputs(self.sample)
        kept: dict[int, int] = {}

        def keep(tensor: Tensor) -> Tensor:
            kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor.detach()

        with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
            model(inputs.batch(inputs.lengths.argmax()[None]).to(hardware.device))
        for weight in model.parameters():
            kept.pop(weight.untyped_storage().data_ptr(), None)
        steps = schedule.total_steps(_limited(self.train_rows, self.settings.get("train_rows")))
        return step * steps, memory + sum(kept.values()) * schedule.batch_size / 1e6

    def _layer(self, layer: int | str) -> LayerTrial:
        model = frozen_split(self.job, self.classifier, layer)
        return LayerTrial(model, self._typical, self.meter, self.job.scratch)

    @cached_property
    def _typical(self) -> Inputs:
        return self._by_typicality(self.sample, _TYPICAL_ROWS)

    def _by_typicality(self, frame: pd.DataFrame, count: int | None = None) -> Inputs:
        """The rows of the mean length come first."""
        lengths = self.classifier.inputs(frame).lengths.double()
        order = (lengths - lengths.mean()).abs().argsort(stable=True)
        return self.classifier.inputs(frame.iloc[order[:count].tolist()])

    def _marked(self, count: int | None, short: bool) -> Inputs:
        study = self.job.input.study
        texts = shortest(study, count) if short and count else read_study(study)[:count]
        return self._by_typicality(pd.DataFrame({"text": [marked.text for marked in texts]}))

    def _stored_rows(self, at: Json) -> int:
        return _limited(self.train_rows, at["fit_rows"]) + _limited(len(self.test), at["test_rows"])

    def _stored_mb(self, at: Json) -> float:
        layer = self.layer(at["layer"])
        return self._stored_rows(at) * layer.positions * layer.data.values[0].nbytes / 1e6


def _limited(rows: int, *limits: int | None) -> int:
    return min([rows, *filter(None, limits)])
