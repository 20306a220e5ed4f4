"""SOCRAT and its baselines on texts whose links are known."""

from typing import Any

import numpy as np

from causalconcept.runtime.progress import progress
from causalconcept.socrat.perturbations import Spread
from causalconcept.socrat.tokens import presence, tokenize
from workflow.jobs.job import Job
from workflow.socrat.alignment import Gold, diagonal, scores
from workflow.socrat.black_box import BlackBox


def align(job: Job) -> None:
    aligning, settings = Aligning(BlackBox(job)), job.settings
    for name in settings["perturbers"]:
        if name == "baselines":
            job.values |= aligning.baselines()
        else:
            job.values[name] = {
                count: aligning.socrat(name, count, settings["repetitions"])
                for count in settings["counts"]
            }


class Aligning:
    def __init__(self, box: BlackBox) -> None:
        self.box, rows = box, box.test_rows()
        outputs = box.answers(list(rows["source"]))
        self.texts = [
            (row.source, output, Gold.of(row, output, box.unit))
            for row, output in zip(rows.itertuples(), outputs, strict=True)
        ]

    def baselines(self) -> dict[str, Any]:
        scored = np.concatenate([gold.scored for _, _, gold in self.texts])
        found: dict[str, Any] = {"texts": len(self.texts), "scored_share": float(scored.mean())}
        for name, weigh in (
            ("attention", self.box.model.attention),
            ("diagonal", self._diagonal),
            ("leave_one_out", self._leave_one_out),
        ):
            counts = [
                gold.counts(weigh(text, output)) if output else np.zeros(7)
                for text, output, gold in self.texts
            ]
            found[name] = self._scores([counts])
        return found

    def socrat(self, perturber_name: str, count: int, repetitions: int) -> dict[str, Any]:
        box, counts, spreads = self.box, [], []
        perturber = box.perturber(perturber_name)
        for repetition in range(repetitions):
            texts = progress(enumerate(self.texts), f"{count} perturbations", len(self.texts))
            row = []
            for number, (text, _, gold) in texts:
                seed = int(
                    np.random.SeedSequence([box.seed, repetition, number]).generate_state(1)[0]
                )
                graph, strayed = box.graph(text, perturber, count, seed)
                row.append(gold.counts(graph.weights))
                spreads.append(strayed)
            counts.append(row)
        return self._scores(counts) | mean_spread(spreads)

    def _scores(self, counts: list[list[np.ndarray]]) -> dict[str, Any]:
        return scores(np.array(counts), self.box.job.settings["resamples"])

    def _diagonal(self, text: str, output: str) -> np.ndarray:
        unit = self.box.unit
        return diagonal(len(tokenize(text, unit)), len(tokenize(output, unit)), unit)

    def _leave_one_out(self, text: str, output: str) -> np.ndarray:
        """1 where deleting the input token loses the output token."""
        unit = self.box.unit
        tokens = tokenize(text, unit)
        shorter = [tokens.replaced({place: ""}, unit == "word") for place in range(len(tokens))]
        return 1.0 - presence(output, self.box.answers(shorter), unit)


def mean_spread(spreads: list[Spread]) -> dict[str, float]:
    return {
        name: float(np.mean([getattr(spread, name) for spread in spreads]))
        for name in ("distinct", "mean_distance")
    }
