"""One fit with its classifier, rows and activations: what every measure is computed from."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from causalconcept.activations import Activations
from causalconcept.concepts.contract import Concepts, Pruned, all_input_scores
from causalconcept.concepts.storage import load_concepts
from causalconcept.errors import MethodFailedError
from causalconcept.measures.effects import Effects, measure_effects
from causalconcept.measures.erasure import Erasure, erase_each
from workflow import import_name
from workflow.classifiers.base import Classifier
from workflow.classifiers.loading import frozen_split, stored_activations
from workflow.concepts.runs import Run
from workflow.data.splits import read_split
from workflow.evaluation import resampling
from workflow.jobs.job import Job
from workflow.jobs.records import read_record

# By name, each measure's estimate (see `resampling`), and any details for the record as JSON.
Values = dict[str, Any]


class DecoderFailedError(MethodFailedError):
    """The decoder has collapsed. The directions may be good all the same."""


class Evaluation:
    """Only `pruned` and `effects` leave out the concepts that the decoder does not use.

    Everything else is indexed by a concept's place among all the explained ones.
    """

    def __init__(self, job: Job, classifier: Classifier, run: Run) -> None:
        self.job, self.classifier, self.run = job, classifier, run
        self.model = frozen_split(job, classifier, run.layer)
        self.head, self.device = self.model.head, self.model.hardware.device
        self.concepts = self.load(run)
        self.directions = self.concepts.directions[self.concepts.explained]
        self.train, self.test = (
            stored_activations(job, run, split, self.device) for split in ("train", "test")
        )
        # These go through ψ once for each concept, so they are fewer where that is expensive.
        self.effect_rows = self.test.first(job.settings["effect_rows"].get(run.name))

    def load(self, run: Run) -> Concepts:
        """Return the concepts of any of the job's runs."""
        file, fit = self._fits[run.name]
        if not file.is_file():
            raise MethodFailedError(fit["failed"])
        return load_concepts(import_name(run.class_path).concepts_class, file, self.device)

    def rows(self, split: str) -> pd.DataFrame:
        return read_split(self.job.input.data, split, self.run.row_limit(split))

    def means(self, values: Tensor | np.ndarray) -> np.ndarray:
        """Return estimates of the means over the last axis."""
        return resampling.means(np.asarray(values), self.job.settings["resamples"])

    @cached_property
    def pruned(self) -> Pruned:
        _, fit = self._fits[self.run.name]
        if "failed" in fit:
            raise DecoderFailedError(fit["failed"])
        return Pruned(self.concepts, fit["dropped"])

    @cached_property
    def effects(self) -> Effects:
        with through_decoder():
            return measure_effects(self.pruned, self.head, self.effect_rows)

    @cached_property
    def mean(self) -> Tensor:
        return self.train.mean()

    @cached_property
    def erasure(self) -> Erasure:
        erasure = erase_each(self.directions, self.mean, self.head, self.effect_rows)
        if not erasure.change.isfinite().all():
            raise MethodFailedError("it gave NaN")
        return erasure

    @cached_property
    def train_scores(self) -> Tensor:
        return self.scores(self.train)

    @cached_property
    def test_scores(self) -> Tensor:
        return self.scores(self.test)

    def scores(self, data: Activations) -> Tensor:
        return all_input_scores(self.concepts, data)[:, self.concepts.explained]

    @cached_property
    def _fits(self) -> dict[str, tuple[Path, Values]]:
        files = self.job.input
        return {
            name: (Path(folder, f"{name}.safetensors"), values)
            for folder, record in zip(files.fits, files.fit_records, strict=True)
            for name, values in read_record(record)["values"].items()
        }


@contextmanager
def through_decoder() -> Iterator[None]:
    """Put a failure down to the decoder alone."""
    try:
        yield
    except MethodFailedError as error:
        raise DecoderFailedError(str(error)) from error
