"""What is measured of every run of the stage `evidence`, as estimates (see `resampling`)."""

from functools import cached_property

import numpy as np
from torch import Tensor

from causalconcept.concepts.contract import all_input_scores
from causalconcept.errors import MethodFailedError
from causalconcept.measures.effects import Effects, measure_effects, surrogate_probabilities
from causalconcept.measures.erasure import Erasure, erase_each, presence
from causalconcept.measures.similarity import largest_cosine
from workflow.evidence import resampling
from workflow.site import Site

Measures = dict[str, np.ndarray]
TOP = 3


class Examination:
    """Only the measures in the decoder leave out the concepts that it does not use.

    The others are indexed by a concept's place among all the explained ones.
    """

    def __init__(self, site: Site, resamples: int, effect_rows: int | None) -> None:
        self.site, self.resamples, self.concepts = site, resamples, site.all_concepts()
        self.train, self.test = site.activations("train"), site.activations("test")
        self.directions = self.concepts.directions[self.concepts.explained]
        # The rows that go through ψ once for each concept.
        self.probed = self.test.first(effect_rows)

    @cached_property
    def mean(self) -> Tensor:
        return self.train.mean()

    @cached_property
    def effects(self) -> Effects:
        return measure_effects(self.site.concepts(), self.site.head, self.probed)

    @cached_property
    def erasure(self) -> Erasure:
        erasure = erase_each(self.directions, self.mean, self.site.head, self.probed)
        if not erasure.change.isfinite().all():
            raise MethodFailedError("it gave NaN")
        return erasure

    @cached_property
    def train_scores(self) -> Tensor:
        return all_input_scores(self.concepts, self.train)[:, self.concepts.explained]

    @cached_property
    def test_scores(self) -> Tensor:
        return all_input_scores(self.concepts, self.test)[:, self.concepts.explained]

    def means(self, values: Tensor | np.ndarray) -> np.ndarray:
        return resampling.means(np.asarray(values), self.resamples)

    def in_the_decoder(self) -> Measures:
        effects = self.effects
        return {
            "racc": self.means(effects.agreement),
            "ace": self.means(effects.change.mean(0)),
            "delta_acc": np.abs(self.means(effects.agreement - effects.agreement_without)).mean(0),
            "racc_from_dropping": self.means(effects.agreement - self._agreement_before_dropping()),
            "concepts_left": single(len(effects.concepts)),
        }

    def in_the_model(self) -> Measures:
        change, flipped = self.erasure.change, self.erasure.flipped
        each = self.means(change)
        measures = {
            "erased_effect": each.mean(0),
            "erased_flips": self.means(flipped.mean(0)),
            "erased_top_three": np.sort(each, axis=0)[-TOP:].mean(0),
            "largest_cosine": single(largest_cosine(self.directions)),
        }
        present = presence(self.test_scores[: len(self.probed)], self.train_scores).T.double()
        if present.any():
            share = self.means(present.mean(0))
            for name, values in (("erased_effect", change), ("erased_flips", flipped)):
                measures[f"{name}_present"] = ratio(self.means((values * present).mean(0)), share)
        return measures

    def _agreement_before_dropping(self) -> Tensor:
        if self.effects.concepts == self.concepts.explained:
            return self.effects.agreement
        head = self.site.head
        whole, _ = surrogate_probabilities(self.concepts, head, self.probed, [])
        return head.task.agreement(whole, head.task.predict(self.probed.probabilities)).cpu()


def single(value: float) -> np.ndarray:
    """The estimate of a measure that has no rows to resample."""
    return np.array([value], dtype=float)


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """NaN for a resample that drew none of the rows that count."""
    return np.divide(
        numerator, denominator, out=np.full_like(numerator, np.nan), where=denominator > 0
    )
