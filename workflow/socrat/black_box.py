"""What an experiment's job has at hand: its black box, and the ways to perturb its inputs."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from causalconcept.socrat.edits import Edits
from causalconcept.socrat.graph import Graph, NoVariationError, query_graph
from causalconcept.socrat.masked import MaskedWords
from causalconcept.socrat.perturbations import Perturber, Spread, spread
from causalconcept.socrat.queries import Queries
from causalconcept.socrat.tokens import Unit, tokenize
from causalconcept.socrat.vae import SentenceVae
from causalconcept.socrat.vocabulary import Vocabulary
from workflow.classifiers.loading import hardware_of
from workflow.data.splits import read_split
from workflow.jobs.job import Job
from workflow.socrat.pretrained import Pretrained
from workflow.socrat.recurrent import Recurrent

_BATCH_SIZE = 128
_COMMON_WORDS = 1000


class BlackBox:
    def __init__(self, job: Job) -> None:
        self.job, self.device = job, hardware_of(job).device
        self.unit: Unit = job.settings["unit"]
        self.seed: int = job.settings["seed"]

    @cached_property
    def model(self) -> Pretrained | Recurrent:
        folder = self.job.input.model
        if Path(folder, "model.json").is_file():
            return Recurrent.load(Path(folder), self.device)
        return Pretrained(folder, self.job.settings["model_settings"], self.device)

    @cached_property
    def queries(self) -> Queries:
        return Queries(self.model, {}, 10**9, _BATCH_SIZE)

    def test_rows(self) -> pd.DataFrame:
        return read_split(self.job.input.data, "test")

    def answers(self, texts: list[str]) -> list[str]:
        asked = [self.model.prefix + text for text in texts]
        self.queries.ask(asked)
        return [self.queries.answers[text] for text in asked]

    def perturber(self, name: str) -> Perturber:
        if name == "masked_lm":
            return MaskedWords(self.job.input.masked_lm, device=self.device)
        if name == "vae":
            return SentenceVae.load(self.job.input.vae, device=self.device)
        known = read_split(self.job.input.training, "train")["source"]
        alphabet = Vocabulary.of(known[:20_000], _COMMON_WORDS, self.unit).tokens
        return Edits(self.unit, alphabet=alphabet, dictionary=known if name == "dictionary" else ())

    def graph(self, text: str, perturber: Perturber, count: int, seed: int) -> tuple[Graph, Spread]:
        """An output that never varies depends on nothing."""
        unit, perturbed = self.unit, perturber(text, count, seed)
        if perturbed:
            try:
                return query_graph(
                    self.queries, text, perturbed, count, self.model.prefix, unit, unit
                )
            except NoVariationError:
                pass
        source, output = (tokenize(side, unit).words for side in (text, *self.answers([text])))
        nothing = np.zeros((len(source), len(output)))
        return Graph(source, output, nothing, nothing), spread(text, perturbed, count, unit)
